import { readBlob } from '../../git/objects.js'
import { pacer } from '../../history/pace.js'
import type { Matches } from '../../history/text/matches.js'
import { type LineQuery, openFinderOf } from '../../output/finder.js'
import type { ToolContext } from '../context.js'

/** How much of its file a line is judged with. What makes it a secret, such as a key's first line, mostly precedes it. */
const JUDGED_BEFORE = 64 * 1024
const JUDGED_AFTER = 4 * 1024

/** Tells the matches that a caller may learn of from those inside a secret. */
export class OpenMatches {
  readonly #holds: ReturnType<typeof openFinderOf>

  constructor(asked: LineQuery) {
    this.#holds = openFinderOf(asked)
  }

  inMessage(context: ToolContext, message: string): Promise<boolean> {
    return this.#inText(context, message, () => true)
  }

  /** The first `most` of the files that have such a match. */
  async files(context: ToolContext, { files }: Matches, most: number): Promise<string[]> {
    const paths = new Set<string>()
    for (const { path, blob, lines } of files) {
      if (paths.size === most) break
      if (paths.has(path)) continue
      const text = blob ? await readBlob(context.repo, blob) : [...lines].join('\n')
      if (await this.#inText(context, text, (line) => lines.has(line))) paths.add(path)
    }
    return [...paths]
  }

  async #inText(
    { repo, findSecrets }: ToolContext,
    text: string,
    isChanged: (line: string) => boolean,
  ): Promise<boolean> {
    const pause = pacer(repo.context.control)
    let judged = { from: 0, to: -1, text: '', secrets: findSecrets('') }
    for (let start = 0, end = 0; start < text.length; start = end + 1) {
      end = text.indexOf('\n', start)
      if (end < 0) end = text.length
      if (!isChanged(text.slice(start, end))) continue
      if (judged.to < end + JUDGED_AFTER) {
        await pause()
        // The first line mostly settles it. Later ones look further ahead, so that no part is judged more than twice.
        const ahead = judged.to < 0 ? 0 : JUDGED_BEFORE
        const [from, to] = [Math.max(0, start - JUDGED_BEFORE), end + ahead + JUDGED_AFTER]
        judged = { from, to, text: text.slice(from, to), secrets: findSecrets(text.slice(from, to)) }
      }
      if (this.#holds(judged.text, { start: start - judged.from, end: end - judged.from }, judged.secrets)) return true
    }
    return false
  }
}
