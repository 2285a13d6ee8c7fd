import { errorMessage, HiveError } from "../../common/errors.ts";
import { ensureIdentity, type Identity, readIdentity } from "../../common/security/identity.ts";
import { DAY_MS } from "../../common/time.ts";

/** The identity to serve with, renewed if it is close to expiry, and when to ask again. Nothing may be listening. */
export async function freshIdentity(
  stateDir: string,
  warn: (message: string) => void,
): Promise<{ identity: Identity; renewAt: number }> {
  try {
    const identity = await ensureIdentity(stateDir);
    return { identity, renewAt: identity.renewAt };
  } catch (error) {
    if (error instanceof HiveError) throw error;
    // A full disk must not stop a daemon whose certificate still holds.
    const identity = readIdentity(stateDir);
    if (identity.expiresAt <= Date.now()) throw error;
    warn(`Cannot renew the certificate: ${errorMessage(error)}. Hive tries again within a day.`);
    return { identity, renewAt: Math.min(Date.now() + DAY_MS, identity.expiresAt) };
  }
}
