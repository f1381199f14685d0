// @ts-check
// Starts the game, which then writes the page's status itself.

/** @typedef {{ memory: WebAssembly.Memory, main: () => void }} Exports */
/** @typedef {{ default: () => Promise<Exports> }} Glue */

const status = /** @type {HTMLElement} */ (document.getElementById("status"));

/** @returns {string | undefined} */
function missingFeature() {
  if (typeof WebAssembly === "undefined") return "WebAssembly";
  if (!document.createElement("canvas").getContext("webgl")) return "WebGL";
  return undefined;
}

/** @returns {Promise<void>} */
async function start() {
  /** @type {Glue} */
  const glue = await import(new URL("game.js", import.meta.url).href);
  const exports = await glue.default();
  // macroquad's gl.js finds the module in these two variables.
  Object.assign(globalThis, { wasm_memory: exports.memory, wasm_exports: exports });
  addEventListener("error", (event) => {
    if (event.error instanceof WebAssembly.RuntimeError) {
      status.textContent = "The game has crashed. Reload the page to play again.";
    }
  });
  exports.main();
}

const missing = missingFeature();
if (missing) {
  status.textContent = `This browser is not supported: it has no ${missing}.`;
} else {
  start().catch((/** @type {unknown} */ error) => {
    status.textContent = `The game could not be loaded: ${error}`;
  });
}

export {};
