import type { Comparison } from '../../git/diff.js'
import { diffOf } from '../../operations/reading/diff.js'
import type { ToolContext } from '../context.js'

const CUT_CONFIDENCE = 0.9
/** Longer than any secret, so that one which the cut would split is still whole when it is redacted. */
const SECRET_MARGIN = 16 * 1024

/** Shortens the lists and patches of one result, and owns up to it. */
export class Cuts {
  /** To spread into the result, after the last cut. */
  readonly flag: { truncated?: true } = {}
  readonly #context: ToolContext

  constructor(context: ToolContext) {
    this.#context = context
  }

  /** `total` is for a list that was not read to its end. */
  first<Item>(field: string, items: Item[], most: number, total: number = items.length): Item[] {
    const kept = items.slice(0, most)
    if (kept.length < total) this.#ownUp(`${field} shows ${kept.length} of ${total}.`)
    return kept
  }

  /** As much of a patch as could fit in a result. */
  async patch(field: string, comparison: Comparison, room = this.#context.settings.maxOutputBytes): Promise<string> {
    const { repo } = this.#context
    let patch = ''
    for await (const chunk of diffOf(repo, comparison).patch()) {
      patch += chunk
      if (patch.length < room + SECRET_MARGIN) continue
      this.#ownUp(
        `${field} shows only the start of the patch.${this.#context.has('git_diff') ? ' git_diff gives it all, in pages.' : ''}`,
      )
      const safe = this.#context.redact(patch).slice(0, -SECRET_MARGIN)
      return safe.slice(0, safe.lastIndexOf('\n') + 1)
    }
    return patch
  }

  #ownUp(reason: string): void {
    this.flag.truncated = true
    this.#context.partial(CUT_CONFIDENCE, reason)
  }
}
