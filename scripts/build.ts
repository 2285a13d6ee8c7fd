/** Bundles the program into dist/: the entry with the relay, one chunk a command, one file a worker thread, and the editor's page. */
import { chmodSync, copyFileSync, cpSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import manifest from "../package.json" with { type: "json" };
import { licenseNotices } from "./licenses.ts";

/** Users install these: native modules, and libraries that find their own files at run time. All others are bundled. */
const external = Object.keys(manifest.dependencies);

const forNode = {
  bundle: true,
  platform: "node",
  target: "node20.19",
  minifyWhitespace: true,
  lineLimit: 200,
  legalComments: "none",
  logLevel: "warning",
} satisfies BuildOptions;

/** What a relay does without at its start. */
const loadedOnUse = ["client/commands/program.ts", "client/browser.ts", "daemon/run.ts"];
/** opencode loads this file into its own process. */
const plugin = "client/hook/opencode-plugin.ts";
const threads = readdirSync("src", { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".thread.ts"));

const pages = readdirSync("src/client/page")
  .filter((file) => file.endsWith(".html"))
  .map((file) => join("src/client/page", file));
/** Each page but the editor has the script of its own name. */
const pageScripts = pages.filter((file) => basename(file) !== "index.html").map((file) => file.replace(/html$/, "ts"));

/** The page fetches each of these when a note first needs it. */
const onDemand = readdirSync("src/client/page/preview/on-demand").map(
  (file) => `client/page/preview/on-demand/${file}`,
);

const leaveOut = (files: string[]): Plugin => ({
  name: "loaded-on-use",
  setup(builder) {
    builder.onResolve({ filter: /\.ts$/ }, ({ path, resolveDir, kind }) =>
      kind !== "entry-point" && files.some((file) => resolve("src", file) === resolve(resolveDir, path))
        ? { path: `./${basename(path, ".ts")}.js`, external: true }
        : undefined,
    );
  },
});

rmSync("dist", { recursive: true, force: true });
const [program, , page] = await Promise.all([
  build({
    ...forNode,
    entryPoints: [...loadedOnUse, ...threads, plugin].map((file) => ({
      in: join("src", file),
      out: basename(file, ".ts"),
    })),
    outdir: "dist",
    chunkNames: "[name]-[hash]",
    splitting: true,
    format: "esm",
    external,
    metafile: true,
    // Bundled CommonJS libraries call require() for Node's own modules.
    banner: {
      js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
    },
  }),
  // CommonJS, because an ES import of a Node module loads all that it could export, which each relay would pay for.
  build({
    ...forNode,
    entryPoints: ["src/main.ts"],
    outfile: "dist/hive.cjs",
    format: "cjs",
    plugins: [leaveOut(loadedOnUse)],
    define: { "import.meta.url": "__url" },
    banner: { js: '"use strict"; const __url = require("node:url").pathToFileURL(__filename).href;' },
  }),
  build({
    entryPoints: ["src/client/page/main.ts", ...pages, ...pageScripts, ...onDemand.map((file) => join("src", file))],
    entryNames: "[name]",
    assetNames: "[name]",
    outdir: "dist/page",
    bundle: true,
    format: "esm",
    target: "es2022",
    minify: true,
    legalComments: "none",
    loader: { ".html": "copy", ".svg": "dataurl", ".woff2": "file" },
    // Every browser takes the WOFF2 form of KaTeX's fonts.
    external: ["*.woff", "*.ttf"],
    plugins: [leaveOut(onDemand)],
    metafile: true,
    logLevel: "warning",
  }),
]);
renameSync("dist/page/main.css", "dist/page/page.css");
// The stemmer and the model's runtime look for their WebAssembly beside the bundle.
mkdirSync("dist/browser");
copyFileSync("node_modules/multilingual-stemmer/dist/browser/index_bg.wasm", "dist/browser/index_bg.wasm");
for (const file of ["ort-wasm-simd-threaded.mjs", "ort-wasm-simd-threaded.wasm"]) {
  copyFileSync(join("node_modules/onnxruntime-web/dist", file), join("dist", file));
}
// unpdf holds PDF.js without its character maps. Their licence is among them.
cpSync("node_modules/pdfjs-dist/cmaps", "dist/cmaps", { recursive: true });
chmodSync("dist/hive.cjs", 0o755);
writeFileSync(
  "dist/THIRD-PARTY-LICENSES.txt",
  licenseNotices([...Object.keys({ ...program.metafile.inputs, ...page.metafile.inputs }), "node_modules/pdfjs-dist"]),
);
