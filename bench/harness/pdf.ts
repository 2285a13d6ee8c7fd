/** Writes small PDFs, so that the repository holds no binary samples. */

const LATIN = "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>";
/** It is not embedded, so its text can be read only through a predefined character map. */
const JAPANESE = `<< /Type /Font /Subtype /Type0 /BaseFont /HeiseiMin-W3 /Encoding /UniJIS-UCS2-H /DescendantFonts [<<
  /Type /Font /Subtype /CIDFontType0 /BaseFont /HeiseiMin-W3
  /CIDSystemInfo << /Registry (Adobe) /Ordering (Japan1) /Supplement 2 >>
  /FontDescriptor << /Type /FontDescriptor /FontName /HeiseiMin-W3 /Flags 6 >> >>] >>`;
const LOCK = `/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <${"1".repeat(64)}> /U <${"2".repeat(64)}> >> /ID [<00> <00>]`;

function shown(line: string): string {
  const isLatin = /^[ -~]*$/.test(line);
  const bytes = isLatin ? Buffer.from(line) : Buffer.from(line, "utf16le").swap16();
  return `/${isLatin ? "L" : "J"} 6 Tf <${bytes.toString("hex")}> Tj T*`;
}

/** Each page is lines of ASCII or Japanese. An empty one has no text, as in a scan. */
export function pdfOf(pages: readonly string[], { locked = false } = {}): Buffer {
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    `<< /Type /Pages /Count ${pages.length} /Kids [${pages.map((_, at) => `${5 + 2 * at} 0 R`).join(" ")}] >>`,
    LATIN,
    JAPANESE,
    ...pages.flatMap((text, at) => {
      const content = text ? `BT 8 TL 20 820 Td ${text.split("\n").map(shown).join(" ")} ET` : "0 0 99 99 re f";
      const resources = "/MediaBox [0 0 595 842] /Resources << /Font << /L 3 0 R /J 4 0 R >> >>";
      return [
        `<< /Type /Page /Parent 2 0 R ${resources} /Contents ${6 + 2 * at} 0 R >>`,
        `<< /Length ${content.length} >>\nstream\n${content}\nendstream`,
      ];
    }),
  ];
  let body = "%PDF-1.4\n";
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [at, object] of objects.entries()) {
    table += `${String(body.length).padStart(10, "0")} 00000 n \n`;
    body += `${at + 1} 0 obj\n${object}\nendobj\n`;
  }
  const trailer = `trailer\n<< /Size ${objects.length + 1} /Root 1 0 R ${locked ? LOCK : ""} >>`;
  return Buffer.from(`${body}${table}${trailer}\nstartxref\n${body.length}\n%%EOF\n`);
}
