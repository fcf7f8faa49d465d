import type { DiffLine } from '../../operations/reading/diff.js'
import { isProse } from '../file-kinds.js'

const MODIFIERS = String.raw`(?:(?:export|default|public|private|protected|static|async|unsafe|const|pub(?:\([\w ]+\))?) )*`
const FUNCTIONS = [
  // `def`, `fn`, `function`, and `func` with or without a Go receiver.
  String.raw`${MODIFIERS}(?:def (?:self\.)?|fn |fun |function ?\* ?|function |func (?:\([^)]*\) )?)([\w$]+) ?(?:[(<[]|$)`,
  String.raw`(?:export )?(?:const|let|var) ([\w$]+)(?:: [^=]+)? = (?:async )?(?:function\b|(?:<[^>]*>)?\(.*\)(?:: [^=]+)? =>|[\w$]+ =>)`,
].map((form) => new RegExp(`^${form}`))
const TYPE = new RegExp(`^${MODIFIERS}(?:abstract )?(?:class|struct|trait|enum) ([A-Z][\\w$]*)`)
const IMPORT =
  /^(?:import[ ({"']|from \S+ import |(?:pub )?use [\w\\]+(?:::|\\|;)|#include [<"]|require[( ]['"]|(?:const|let|var) [^=]+= require\()/
const MAX_KEPT = 10_000

/** Names or lines that a patch adds and does not also remove: an edited signature or a moved function is not new. */
class Novelties {
  readonly #seen = { added: new Set<string>(), removed: new Set<string>() }

  see(kind: 'added' | 'removed', value: string | undefined): void {
    if (value !== undefined && this.#seen[kind].size < MAX_KEPT) this.#seen[kind].add(value)
  }

  get added(): string[] {
    return [...this.#seen.added].filter((value) => !this.#seen.removed.has(value))
  }

  get removed(): string[] {
    return [...this.#seen.removed].filter((value) => !this.#seen.added.has(value))
  }
}

/** Collects what a patch declares, by the look of single lines in the common languages. */
export class Declarations {
  readonly functions = new Novelties()
  readonly types = new Novelties()
  readonly imports = new Novelties()

  see({ kind, text, path }: DiffLine): void {
    if (kind === 'other' || isProse(path)) return
    const line = text.trim()
    this.functions.see(kind, FUNCTIONS.map((form) => form.exec(line)?.[1]).find(Boolean))
    this.types.see(kind, TYPE.exec(line)?.[1])
    this.imports.see(kind, IMPORT.test(line) ? line : undefined)
  }
}
