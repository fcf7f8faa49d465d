import { setTimeout as sleep } from 'node:timers/promises'

const PATIENCE_MS = 60_000

/** The first truthy value of `condition`. Only a hung test meets the time limit. */
export async function until(condition) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(10)) {
    const value = await condition()
    if (value) return value
  }
  throw new Error(`Gave up waiting for ${condition}`)
}
