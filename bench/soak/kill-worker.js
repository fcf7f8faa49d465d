import { isMainThread } from 'node:worker_threads'

// Loaded into the gateway with `--import`. The newest worker dies, so the oldest lives long enough to show a leak.
if (isMainThread) {
  let newest
  process.on('worker', (worker) => {
    newest = worker
  })
  process.on('SIGUSR2', () => newest.terminate())
}
