import { expect, test } from "vitest";
import { indexed } from "../fixture.ts";

const DRAWING =
  '---\nexcalidraw-plugin: parsed\n---\n# Excalidraw Data\n## Text Elements\nPump house\n\n%%\n## Drawing\n```json\n{"width": 9}\n```\n%%\n';
const FILES = {
  "camel.md": "Call `rotateSigningKey()` and parseHTTPHeader before each upload.",
  "door.md": "The key hangs by the door.",
  "cpp.md": "The renderer is written in C++ and stays that way.",
  "sharp.md": "Billing is in C#.",
  "vitamin.md": "Vitamin C helps. Plan C is off.",
  "ru.md": "Оплатили страховку за машину.",
  "es.md": "Las facturas de los clientes están en el cajón.",
  "ar-article.md": "دفعنا الفاتورة أمس في المدرسة ثم المستشفى",
  "ar-bare.md": "فاتورة جديدة وصلت.",
  "de-compound.md": "Die Hausratversicherung läuft im März aus.",
  "de-bare.md": "Eine Versicherung braucht jeder, sagt Frau Müller.",
  "tr.md": "İstanbul ofisi kapalı.",
  "Flow.excalidraw.md": DRAWING,
  "shelf.md": "The shelf has a width of 80 cm. ![](data:image/png;base64,QUJD/zebra/QUJD)",
};

test("a word is found in its other forms, its everyday spellings, and as a part of a name or a compound", async () => {
  const vault = await indexed(FILES);
  const cases = {
    "signing key": ["camel.md", "door.md"],
    "http header": ["camel.md"],
    rotatesigningkey: ["camel.md"],
    "C++": ["cpp.md"],
    '"c++"': ["cpp.md"],
    "C#": ["sharp.md"],
    "renderer -C#": ["cpp.md"],
    страховка: ["ru.md"],
    factura: ["es.md"],
    cajon: ["es.md"],
    Versicherung: ["de-bare.md", "de-compound.md"],
    Mueller: ["de-bare.md"],
    Muller: ["de-bare.md"],
    المدرسه: ["ar-article.md"],
    المستشفي: ["ar-article.md"],
    istanbul: ["tr.md"],
    "pump house": ["Flow.excalidraw.md"],
    width: ["shelf.md"],
    zebra: [],
  };
  for (const [query, paths] of Object.entries(cases)) expect(await vault.ranked(query), query).toEqual(paths);
  expect((await vault.ranked("فاتورة")).sort()).toEqual(["ar-article.md", "ar-bare.md"]);
  expect(await vault.paths("istanbul", { mode: "literal" })).toEqual(["tr.md"]);
});

test("in Vietnamese, accents tell words apart, and a query without them finds all", async () => {
  const vault = await indexed({
    "a.md": "Đây là bàn của tôi, và là bàn mới.",
    "b.md": "Đây là một người bạn của tôi.",
  });
  expect(await vault.ranked("bạn")).toEqual(["b.md", "a.md"]);
  expect(await vault.ranked("ban")).toEqual(["a.md", "b.md"]);
});
