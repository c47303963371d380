// Builds src/jitdos.wasm, which the package holds, and beside it jitdos.small.wasm for pages that open no downloads.
// `JITDOS_WASM` names one that has been built already. build.rs takes the same steps for the command.

import { spawnSync } from "node:child_process";
import { copyFileSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";

const inSources = (name) => fileURLToPath(new URL(`src/${name}`, import.meta.url));

function run(command, options) {
  const { status, stdout } = spawnSync(command, options, {
    cwd: new URL("..", import.meta.url),
    env: { ...process.env, RUSTFLAGS: undefined },
    stdio: ["ignore", "pipe", "inherit"],
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  if (status === 0) return stdout;
  console.error("jitdos.wasm could not be built. It needs Rust, and `rustup target add wasm32-unknown-unknown`.");
  process.exit(1);
}

function build() {
  const command = "rustc --lib --crate-type staticlib --profile wasm --target wasm32-unknown-unknown";
  const options = "--config web/wasm.toml --no-default-features --features browser";
  const messages = run("cargo", `${command} ${options} --message-format json-render-diagnostics`.split(" "));
  const names = messages.split("\n").flatMap((line) => (line && JSON.parse(line).filenames) || []);
  const library = names.find((name) => name.endsWith("libjitdos.a"));
  for (const [name, entry] of [
    ["jitdos.wasm", "call_with_downloads"],
    ["jitdos.small.wasm", "call"],
  ]) {
    run("rustc", ["@web/link.args", `-Clink-arg=--export=${entry}`, `-Clink-arg=${library}`, "-o", inSources(name)]);
  }
}

const built = process.env.JITDOS_WASM;
if (!built) build();
else if (resolve(built) !== inSources("jitdos.wasm")) copyFileSync(built, inSources("jitdos.wasm"));
