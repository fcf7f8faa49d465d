import { readBlob } from '../../git/objects.js'
import { pacer } from '../../history/pace.js'
import type { Matches } from '../../history/text/matches.js'
import { type LineQuery, openFinderOf } from '../../output/finder.js'
import type { ToolContext } from '../context.js'

/** How much of its file before it a line is judged with. Redaction finds no longer secret. */
const LONGEST_SECRET = 128 * 1024
/** The built-in kinds of secret are known by how they start, so little of what follows a line matters. */
const USUAL_LOOK_AHEAD = 8 * 1024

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
    { repo, findSecrets, settings }: ToolContext,
    text: string,
    isChanged: (line: string) => boolean,
  ): Promise<boolean> {
    const pause = pacer(repo.context.control)
    const after = settings.redactPatterns.length > 0 ? LONGEST_SECRET : USUAL_LOOK_AHEAD
    let judged = { from: 0, to: -1, text: '', secrets: findSecrets('') }
    for (let start = 0, end = 0; start < text.length; start = end + 1) {
      end = text.indexOf('\n', start)
      if (end < 0) end = text.length
      if (!isChanged(text.slice(start, end))) continue
      if (judged.to < end + after) {
        await pause()
        // The first line mostly settles it. Later ones look further ahead, so that the cost stays linear.
        const ahead = judged.to < 0 ? 0 : LONGEST_SECRET
        const [from, to] = [Math.max(0, start - LONGEST_SECRET), end + ahead + after]
        judged = { from, to, text: text.slice(from, to), secrets: findSecrets(text.slice(from, to)) }
      }
      if (this.#holds(judged.text, { start: start - judged.from, end: end - judged.from }, judged.secrets)) return true
    }
    return false
  }
}
