import { part } from "./dom.ts";

const SMALLEST_PANE = 100;
const KEY_STEP = 0.03;
const VIEWS = ["editor", "split", "preview"];
const SETTINGS = ["view", "outline", "theme", "share"];

/** The panes, the divider and the theme. `keepingPlace` runs each change of panes. */
export function createLayout(keepingPlace: (change: () => void) => void) {
  const root = document.documentElement;
  const divider = part("divider");
  const panes = part("panes");
  const narrow = matchMedia("(max-width: 720px)");
  const systemDark = matchMedia("(prefers-color-scheme: dark)");
  const chosen: Record<string, string> = {};
  for (const name of SETTINGS) {
    const value = localStorage.getItem(name);
    if (value) chosen[name] = value;
  }
  const systemTheme = () => (systemDark.matches ? "dark" : "light");
  const share = () => Number(chosen.share) || 0.5;

  function render(): void {
    const view = chosen.view ?? "split";
    root.dataset.view = view === "split" && narrow.matches ? "editor" : view;
    root.dataset.theme = chosen.theme || systemTheme();
    part("side").hidden = chosen.outline !== "open";
    part("outline-toggle").ariaPressed = String(chosen.outline === "open");
    for (const name of VIEWS) part(`view-${name}`).ariaPressed = String(name === root.dataset.view);
    panes.style.setProperty("--share", `${share() * 100}%`);
    divider.ariaValueNow = String(Math.round(share() * 100));
  }

  function choose(name: string, value: string): void {
    chosen[name] = value;
    localStorage.setItem(name, value);
    render();
  }

  const showView = (name: string) => keepingPlace(() => choose("view", name));

  function divide(at: number): void {
    const least = SMALLEST_PANE / panes.clientWidth;
    choose("share", String(Math.min(1 - least, Math.max(least, at))));
  }

  divider.onpointerdown = (event) => {
    event.preventDefault();
    divider.setPointerCapture(event.pointerId);
  };
  divider.onpointermove = ({ pointerId, clientX }) => {
    if (divider.hasPointerCapture(pointerId))
      divide((clientX - panes.getBoundingClientRect().left) / panes.clientWidth);
  };
  divider.ondblclick = () => divide(0.5);
  divider.onkeydown = ({ key }) => {
    if (key === "ArrowLeft" || key === "ArrowRight") divide(share() + (key === "ArrowLeft" ? -KEY_STEP : KEY_STEP));
  };
  for (const name of VIEWS) part(`view-${name}`).onclick = () => showView(name);
  // In a narrow window the outline covers the text that it leads to.
  const uncover = () => narrow.matches && chosen.outline === "open" && keepingPlace(() => choose("outline", "closed"));
  part("side").addEventListener("click", uncover);
  addEventListener("keydown", ({ key }) => key === "Escape" && !document.querySelector("dialog[open]") && uncover());
  narrow.onchange = render;
  systemDark.onchange = render;
  render();

  return {
    showText() {
      if (root.dataset.view === "preview") showView("editor");
    },
    commands: {
      outline: () => choose("outline", chosen.outline === "open" ? "closed" : "open"),
      nextView() {
        const views = VIEWS.filter((name) => name !== "split" || !narrow.matches);
        showView(views[views.indexOf(root.dataset.view ?? "") + 1] ?? "editor");
      },
      /** Toggling back to the system's theme follows the system again. */
      theme() {
        const other = root.dataset.theme === "dark" ? "light" : "dark";
        choose("theme", other === systemTheme() ? "" : other);
      },
    },
  };
}
