/** Those who want to hear of one kind of event. */
export class Listeners<Event> {
  private readonly listeners = new Set<(event: Event) => unknown>();

  /** Returns the way to stop listening. */
  readonly add = (listener: (event: Event) => unknown): (() => void) => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };

  /** Resolves once every listener has done its work, and rejects if one failed. */
  async tell(event: Event): Promise<void> {
    await Promise.all([...this.listeners].map(async (listener) => listener(event)));
  }
}
