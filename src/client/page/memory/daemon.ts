/** How the views get their data from the daemon, and keep it up to date. */

import { createContext } from "preact";
import { useContext, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { errorMessage } from "../../../common/errors.ts";
import type { Requests } from "../../../common/protocol/editor.ts";
import type { MemoryMethod, MemoryStatus, Revisions, Topic } from "../../../common/protocol/memory.ts";
import type { PageConnection } from "../sync/connection.ts";

/** A burst of changes, as in an import, loads a view at most this often. */
const QUIET_MS = 200;
const STATUS_EVERY_MS = 2000;

export interface Notice {
  message: string;
  failed?: boolean;
  undo?: () => Promise<Notice>;
}

export interface Page {
  ask: PageConnection["request"];
  status: MemoryStatus;
  revisions: Revisions;
  notify(notice: Notice): void;
}

export const PageContext = createContext<Page | undefined>(undefined);

export function usePage(): Page {
  const page = useContext(PageContext);
  if (!page) throw new Error("A view was rendered outside the page.");
  return page;
}

/** Asks again and again while `connected`, with a pause after each answer. `next` gets the answer before. */
function useRepeated<T>(connected: boolean, pauseMs: number, next: (last: T | undefined) => Promise<T>) {
  const [value, setValue] = useState<T>();
  useLayoutEffect(() => {
    let active = connected;
    void (async () => {
      for (let last: T | undefined; active; await new Promise((resolve) => setTimeout(resolve, pauseMs))) {
        // The toolbar shows a lost connection, and the next round may succeed.
        last = await next(last).catch(() => last);
        if (active && last) setValue(last);
      }
    })();
    return () => {
      active = false;
    };
  }, [connected]);
  return value;
}

export function useDaemon(connection: PageConnection) {
  const [state, setState] = useState(connection.state);
  useLayoutEffect(() => connection.onState(setState), [connection]);
  const connected = state === "connected";
  const revisions = useRepeated<Revisions>(connected, QUIET_MS, (seen) => connection.request("awaitChange", { seen }));
  const status = useRepeated<MemoryStatus>(connected, STATUS_EVERY_MS, () => connection.request("memoryStatus", {}));
  return { state, revisions, status };
}

export interface Loaded<T> {
  /** The last answer stays while the next is on its way, so that nothing flickers. */
  data?: T | undefined;
  problem?: string | undefined;
}

/**
 * The answer to a request, loaded again when its parameters or its topic change. One request runs at a time, and none
 * without parameters.
 */
export function useAnswer<Method extends MemoryMethod>(
  method: Method,
  params: Requests[Method][0] | undefined,
  topic?: Topic,
): Loaded<Requests[Method][1]> {
  const { ask, revisions } = usePage();
  const [loaded, setLoaded] = useState<Loaded<Requests[Method][1]>>({});
  const running = useRef(Promise.resolve());
  useLayoutEffect(() => {
    let wanted = true;
    running.current = running.current.then(async () => {
      if (!wanted || params === undefined) return;
      try {
        setLoaded({ data: await ask(method, params) });
      } catch (error) {
        setLoaded(({ data }) => ({ data, problem: errorMessage(error) }));
      }
    });
    return () => {
      wanted = false;
    };
  }, [method, JSON.stringify(params), topic && revisions[topic]]);
  return loaded;
}

const TYPING_MS = 150;

/** The text, once the person has stopped typing for a moment. */
export function useSettled(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), TYPING_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return settled.trim();
}
