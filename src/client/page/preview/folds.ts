/** Keeps each foldable callout as the person left it when its block is drawn again. */

const keyOf = ({ dataset, firstElementChild }: HTMLDetailsElement) =>
  `${dataset.callout}${dataset.fold}${firstElementChild?.textContent}`;

export class Folds {
  /** Callouts with one title are told apart by their order. */
  private readonly open = new Map<string, boolean[]>();

  /** Takes the elements that are about to be replaced. */
  remember(leaving: readonly Element[]): void {
    this.open.clear();
    for (const callout of leaving.flatMap((element) => [...element.querySelectorAll("details")])) {
      const states = this.open.get(keyOf(callout)) ?? [];
      states.push(callout.open);
      this.open.set(keyOf(callout), states);
    }
  }

  restore(drawn: Element): void {
    for (const callout of drawn.querySelectorAll("details")) {
      callout.open = this.open.get(keyOf(callout))?.shift() ?? callout.open;
    }
  }
}
