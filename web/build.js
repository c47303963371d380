// Builds src/jitdos.wasm, which the package holds. `JITDOS_WASM` names one that has been built already.

import { spawnSync } from "node:child_process";
import { copyFileSync } from "node:fs";

function build() {
  const command =
    "rustc --lib --crate-type cdylib --profile wasm --target wasm32-unknown-unknown --config web/wasm.toml";
  const options = "--no-default-features --features browser --message-format json-render-diagnostics";
  const { status, stdout } = spawnSync("cargo", `${command} ${options} -- -Clink-arg=--strip-all`.split(" "), {
    cwd: new URL("..", import.meta.url),
    env: { ...process.env, RUSTFLAGS: undefined },
    stdio: ["ignore", "pipe", "inherit"],
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  if (status !== 0) {
    console.error("jitdos.wasm could not be built. It needs Rust, and `rustup target add wasm32-unknown-unknown`.");
    process.exit(1);
  }
  const messages = stdout.trim().split("\n");
  return messages.flatMap((line) => JSON.parse(line).filenames ?? []).find((name) => name.endsWith("jitdos.wasm"));
}

copyFileSync(process.env.JITDOS_WASM ?? build(), new URL("src/jitdos.wasm", import.meta.url));
