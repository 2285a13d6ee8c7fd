/** The small components that all views are made of. */

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { errorMessage } from "../../../common/errors.ts";
import { META_PROJECT } from "../../../common/protocol/lesson.ts";
import type { ProjectChoice } from "../../../common/protocol/memory.ts";
import { DAY_MS } from "../../../common/time.ts";
import { type Loaded, type Notice, usePage } from "./daemon.ts";

export const PAGE_SIZE = 30;

type Children = { children?: ComponentChildren };

export const figure = (count: number) => count.toLocaleString("en");

export const projectLabel = ({ name }: ProjectChoice) => (name === META_PROJECT ? "Every project" : name);

/** The last part of a folder's path, on any system. */
export const lastName = (path: string) => path.split(/[/\\]/).findLast(Boolean) ?? "";

const AGO = new Intl.RelativeTimeFormat("en", { numeric: "auto" });

function ago(time: Date): string {
  const ms = Date.now() - time.getTime();
  if (ms < 60_000) return "just now";
  if (ms < 3_600_000) return AGO.format(-Math.floor(ms / 60_000), "minute");
  if (ms < DAY_MS) return AGO.format(-Math.floor(ms / 3_600_000), "hour");
  return ms < 7 * DAY_MS
    ? AGO.format(-Math.round(ms / DAY_MS), "day")
    : time.toLocaleDateString("en", { dateStyle: "medium" });
}

export function When({ time }: { time: string }) {
  const date = new Date(time);
  return (
    <time dateTime={time} title={date.toLocaleString()}>
      {ago(date)}
    </time>
  );
}

/** A row of small facts. Those that are absent leave no gap. */
export function Facts({ items }: { items: ComponentChildren[] }) {
  return <p class="facts">{items.map((item) => item && <span>{item}</span>)}</p>;
}

export function Empty({ title, children }: Children & { title: string }) {
  return (
    <div class="empty">
      <svg viewBox="0 0 20 20" aria-hidden="true">
        <path d="M10 1.5l7.5 4.25v8.5L10 18.5l-7.5-4.25v-8.5z" />
      </svg>
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

/** Shows what `children` makes of the data, once there is any. */
export function Answer<T>({
  of: { data, problem },
  children,
}: {
  of: Loaded<T>;
  children(data: T): ComponentChildren;
}) {
  return (
    <>
      {problem && (
        <p class="problem" role="alert">
          {problem}
        </p>
      )}
      {data === undefined ? !problem && <p class="hint loading">Loading…</p> : children(data)}
    </>
  );
}

export function More({ when, onClick }: { when: boolean; onClick(): void }) {
  return when ? (
    <button type="button" class="more" onClick={onClick}>
      Show more
    </button>
  ) : null;
}

export function SearchBox({ label, value, onInput }: { label: string; value: string; onInput(text: string): void }) {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={value}
      onInput={(event) => onInput(event.currentTarget.value)}
    />
  );
}

interface ChoiceProps<Value> {
  label: string;
  value: Value;
  options: readonly (readonly [Value, string])[];
  onChange(value: Value): void;
}

export function Choice<Value>({ label, value, options, onChange }: ChoiceProps<Value>) {
  function choose(at: number): void {
    const option = options[at];
    if (option) onChange(option[0]);
  }
  return (
    <select aria-label={label} onChange={(event) => choose(event.currentTarget.selectedIndex)}>
      {options.map(([each, text]) => (
        <option key={each} selected={each === value}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** A button that asks the daemon for something and tells the outcome. It stays enabled meanwhile, to keep the focus. */
export function Action({ run, children, ...rest }: Children & { run(): Promise<Notice | undefined>; class?: string }) {
  const { notify } = usePage();
  const [busy, setBusy] = useState(false);
  async function click(): Promise<void> {
    if (busy) return;
    setBusy(true);
    const notice = await run().catch((error) => ({ message: errorMessage(error), failed: true }));
    setBusy(false);
    if (notice) notify(notice);
  }
  return (
    <button type="button" aria-disabled={busy} onClick={click} {...rest}>
      {children}
    </button>
  );
}

export interface DialogProps extends Children {
  title: string;
  action: string;
  /** The dialog stays open, with what was typed, until this succeeds. */
  submit(): Promise<Notice>;
  onClose(): void;
}

export function FormDialog({ title, action, submit, onClose, children }: DialogProps) {
  const { notify } = usePage();
  const dialog = useRef<HTMLDialogElement>(null);
  const [{ busy, problem }, setProgress] = useState({ busy: false, problem: "" });
  useLayoutEffect(() => dialog.current?.showModal(), []);

  async function onSubmit(event: Event): Promise<void> {
    event.preventDefault();
    if (busy) return;
    setProgress({ busy: true, problem: "" });
    try {
      notify(await submit());
      dialog.current?.close();
    } catch (error) {
      setProgress({ busy: false, problem: errorMessage(error) });
    }
  }

  return (
    <dialog ref={dialog} class="sheet form" aria-label={title} onClose={onClose}>
      <h2>{title}</h2>
      <form onSubmit={onSubmit}>
        {children}
        <p class="problem" role="alert">
          {problem}
        </p>
        <footer>
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="submit" class="primary" aria-disabled={busy}>
            {action}
          </button>
        </footer>
      </form>
    </dialog>
  );
}
