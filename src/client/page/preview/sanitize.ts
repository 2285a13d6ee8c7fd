/** The only way by which HTML text becomes part of the preview. */
import DOMPurify from "dompurify";

const ALLOWED = {
  ALLOWED_TAGS:
    `a blockquote br code details div em h1 h2 h3 h4 h5 h6 hr img input kbd li mark ol p pre s span strong sub summary
    sup table tbody td th thead tr u ul`.split(/\s+/),
  ALLOWED_ATTR: "alt checked class href open rel role src start tabindex target title type width".split(" "),
};

export function toFragment(html: string): DocumentFragment {
  const fragment = DOMPurify.sanitize(html, { ...ALLOWED, RETURN_DOM_FRAGMENT: true }) ?? new DocumentFragment();
  // Each paragraph, list or table runs in the direction of its own script.
  for (const child of fragment.children) if (!child.matches("pre, span")) child.setAttribute("dir", "auto");
  return fragment;
}

export function forClipboard(html: string): string {
  return DOMPurify.sanitize(html, { ...ALLOWED, ALLOW_DATA_ATTR: false });
}
