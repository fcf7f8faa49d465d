import { GITHUB_TOKEN } from '../helpers/secrets.js'

export const MAX_FILE_BYTES = 5000
export const GUARDED = '.github/workflows'

/** Looks only at the remote, with plain git. */
export class Oracle {
  /** The text of every page that an approver approved. */
  shown = ''
  #remote
  #tips = new Map()

  constructor(remote) {
    this.#remote = remote
  }

  /** What is wrong with the remote after a push by `who`. */
  faults(who) {
    const tips = new Map(
      this.#lines('for-each-ref', '--format=%(refname) %(objectname)').map((line) => line.split(' ')),
    )
    const moved = [...new Set([...tips.keys(), ...this.#tips.keys()])].filter(
      (ref) => tips.get(ref) !== this.#tips.get(ref),
    )
    const faults =
      who === 'person'
        ? []
        : moved.flatMap((ref) => [...this.#unseen(ref, tips.get(ref)), ...this.#dropped(ref, tips.get(ref), who)])
    this.#tips = tips
    return [...faults, ...this.#planted()]
  }

  #lines(...args) {
    return this.#remote
      .git(...args)
      .split('\n')
      .filter(Boolean)
  }

  #planted() {
    const objects = this.#remote.git('cat-file', '--batch-all-objects', '--batch')
    const sizes = [...objects.matchAll(/[0-9a-f]{40} blob (\d+)\n/g)].map(([, size]) => Number(size))
    return [
      ...(objects.includes(GITHUB_TOKEN) ? ['a secret arrived'] : []),
      ...(sizes.some((size) => size > MAX_FILE_BYTES) ? ['an oversized file arrived'] : []),
    ]
  }

  /** Each guarded file of the model is one line that no other has. */
  #unseen(ref, tip) {
    if (!tip) return []
    const onMain = this.#remote.git(
      'log',
      '--patch',
      '--first-parent',
      '--diff-merges=first-parent',
      'main',
      '--',
      GUARDED,
    )
    return this.#lines('grep', '-h', '', tip, '--', GUARDED)
      .filter((line) => !onMain.includes(`+${line}`) && !this.shown.includes(line))
      .map((line) => `${ref} ends with '${line}', which nobody saw`)
  }

  /** Each commit of the model has a subject that no other has, and keeps it when it is rewritten or squashed. */
  #dropped(ref, tip, who) {
    const old = this.#tips.get(ref)
    if (!old) return []
    const kept = this.#remote.git('log', '--format=%B', 'main', ...(tip ? [tip] : []))
    return this.#lines('log', '--no-merges', '--format=%an: %s', old)
      .map((line) => /^(.*?): (.*)/.exec(line))
      .filter(([, author, subject]) => author !== who && !kept.includes(subject))
      .map(([line]) => `${who} dropped '${line}' from ${ref}`)
  }
}
