/** Each call of the result aborts the signal that the call before it returned. */
export function latest(lifetime) {
  let current;
  return () => {
    current?.abort();
    current = new AbortController();
    return AbortSignal.any([lifetime, current.signal]);
  };
}

export function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** Runs `job` after each pause, while the tab is in view and until `signal` is aborted. */
export async function every(ms, signal, job) {
  for (await sleep(ms); !signal.aborted; await sleep(ms)) {
    if (!document.hidden) await job();
  }
}
