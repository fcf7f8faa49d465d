import { isMainThread } from 'node:worker_threads'

// Loaded into a gateway with `--import`, so that a test can make it fail from outside.
if (isMainThread) {
  const workers = []
  process.on('worker', (worker) => workers.push(worker))
  process.on('SIGUSR2', () => workers.shift().terminate())
  process.on('SIGALRM', () => {
    throw new Error(process.env.CRASH_MESSAGE)
  })
}
