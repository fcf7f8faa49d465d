import { readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { Control } from '../git/process/control.js'
import { libc, WNOHANG } from '../git/process/libc.js'

const LOOK_EVERY_MS = 500
/** On a busy machine the worker's thread can take a while to end. */
const LEAST_LOOKS = 20

/**
 * Collects the gits of a worker that died, as each one ends. Node waits for a child only on the thread that started
 * it, so they would stay as zombies. Linux hands them to the main thread, whose own are those of plain git.
 */
export async function collectOrphans(): Promise<void> {
  if (process.platform !== 'linux') return
  for (let looks = 1; ; looks++) {
    await sleep(LOOK_EVERY_MS, undefined, { ref: false })
    const orphans =
      readFileSync(`/proc/self/task/${process.pid}/children`, 'latin1')
        .match(/\d+/g)
        ?.map(Number)
        .filter((pid) => !Control.startedHere.has(pid)) ?? []
    if (orphans.length === 0 && looks >= LEAST_LOOKS) return
    for (const pid of orphans) {
      // One that still runs was started in the worker's last moment, before its call could note it.
      if (libc().waitpid(pid, null, WNOHANG) === 0) new Control().endGroup(pid)
    }
  }
}
