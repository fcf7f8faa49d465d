import type { Check } from '../../forge/forge.js'
import { getPullRequest } from './find.js'
import type { Hosted } from './hosted.js'
import { readChecks } from './read.js'

const [FIRST_PAUSE, GROWTH, LONGEST_PAUSE] = [2, 1.5, 30]

/** What one look at the host hands to the next. */
export interface Watch {
  number: number
  /** In epoch milliseconds. */
  since: number
  looks: number
  activity: number
}

export type Look =
  | { isOver: false; watch: Watch; pauseSeconds: number; checks: Check[] }
  /** `remark` says why, where the answer does not show it. */
  | { isOver: true; remark?: string }

/** One look, in as few requests as tell whether the wait is over. The pauses grow, to spare the host's rate limit. */
export async function look(hosted: Hosted, number: number, seconds: number, earlier: Watch | undefined): Promise<Look> {
  const since = earlier?.since ?? Date.now()
  const pull = await getPullRequest(hosted, number)
  if (pull.state !== 'open') return { isOver: true }
  const found = await readChecks(hosted, pull)
  const checks = Array.isArray(found) ? found : []
  if (haveEnded(checks)) return { isOver: true }
  const activity = await hosted.forge.activity(pull)
  if (earlier && activity > earlier.activity) return { isOver: true, remark: 'A review or comment has arrived.' }
  const left = seconds - (Date.now() - since) / 1000
  if (left <= 0) return { isOver: true, remark: `The wait of ${seconds} s is over, and the checks have not ended.` }
  const looks = earlier?.looks ?? 0
  const pauseSeconds = Math.min(FIRST_PAUSE * GROWTH ** looks, LONGEST_PAUSE, left)
  return { isOver: false, watch: { number, since, looks: looks + 1, activity }, pauseSeconds, checks }
}

export const isUnderWay = ({ state }: Check): boolean => state === 'pending' || state === 'missing'

/** Just after a push there are no checks yet, which is not their end. Jobs behind a blocked one stay pending. */
function haveEnded(checks: Check[]): boolean {
  const hasStopped = checks.some(({ state, mayFail }) => (state === 'failed' && !mayFail) || state === 'blocked')
  return hasStopped || (checks.length > 0 && !checks.some(isUnderWay))
}
