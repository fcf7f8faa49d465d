import { splitStream } from './process/records.js'

/** Whole lines of one commit: of its message, or those that it removed from one file, or those that it added. */
export interface TextRun {
  commit: string
  /** Absent for the message. */
  file?: ChangedFile | undefined
  /** One character for each byte. Each line ends in a newline. */
  text: string
}

export interface ChangedFile {
  /** After the commit, unless it deleted the file. */
  path: string
  /** The version that holds these lines. Empty for a submodule. */
  blob: string
}

/** Follows the message of a commit that renames a file. */
export interface RenameMark {
  commit: string
  renames: true
}

const RUN_BYTES = 16 * 1024

/** `git log -G` always compares in this way. With no context at all git takes a short cut that pairs other lines. */
export const CHANGED_TEXT_FLAGS = ['--format=%x00%H%n%B%n%x00', '--unified=1', '--full-index', '--diff-algorithm=myers']

/** Gathers lines into runs of a bounded size. */
class Lines {
  file: ChangedFile | undefined
  #lines: string[] = []
  #bytes = 0
  readonly #onRun: (text: string, file: ChangedFile | undefined) => void

  constructor(onRun: (text: string, file: ChangedFile | undefined) => void) {
    this.#onRun = onRun
  }

  add(line: string): void {
    this.#lines.push(line)
    this.#bytes += line.length + 1
    if (this.#bytes >= RUN_BYTES) this.flush()
  }

  flush(): void {
    if (this.#lines.length === 0) return
    this.#onRun(`${this.#lines.join('\n')}\n`, this.file)
    this.#lines = []
    this.#bytes = 0
  }
}

/** Parses what git prints with `CHANGED_TEXT_FLAGS`, read as Latin-1. Every commit has a run, and its message comes first. */
export async function* parseChangedText(chunks: AsyncIterable<string>): AsyncGenerator<(TextRun | RenameMark)[]> {
  const parsed: (TextRun | RenameMark)[] = []
  let commit = ''
  let place: 'message' | 'header' | 'hunk' = 'header'
  let header: string[] = []
  const onRun = (text: string, file: ChangedFile | undefined): void => void parsed.push({ commit, file, text })
  const [message, removed, added] = [new Lines(onRun), new Lines(onRun), new Lines(onRun)]
  const endFile = (): void => {
    removed.flush()
    added.flush()
    header = []
  }
  for await (const lines of splitStream(chunks, '\n')) {
    for (const line of lines) {
      const sign = line[0]
      if (place === 'message') {
        if (sign === '\0') {
          message.flush()
          place = 'header'
        } else message.add(line)
      } else if (place === 'hunk' && sign === '+') added.add(line.slice(1))
      else if (place === 'hunk' && sign === '-') removed.add(line.slice(1))
      else if (sign === '\0') {
        endFile()
        commit = line.slice(1)
        place = 'message'
      } else if (line.startsWith('diff ')) {
        endFile()
        place = 'header'
      } else if (place === 'header' && sign === '@') {
        ;[removed.file, added.file] = filesOf(header)
        place = 'hunk'
      } else if (place === 'header') {
        header.push(line)
        if (line.startsWith('rename to ')) parsed.push({ commit, renames: true })
      }
    }
    yield parsed.splice(0)
  }
  endFile()
  yield parsed
}

function filesOf(header: string[]): [before: ChangedFile, after: ChangedFile] {
  const isSubmodule = header.some((line) => /^(index \S+|\w+ file mode) 160000$/.test(line))
  const [, before = '', after = ''] = (!isSubmodule && /^index (\w+)\.\.(\w+)/m.exec(header.join('\n'))) || []
  const named = header.findLast((line) => /^(---|\+\+\+) (?!\/dev\/null)/.test(line)) ?? ''
  // Git ends a name that has a space with a tab.
  const path = Buffer.from(
    unquote(named.slice('+++ '.length).replace(/\t$/, '')).slice('b/'.length),
    'latin1',
  ).toString()
  return [
    { path, blob: before },
    { path, blob: after },
  ]
}

const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', t: '\t', n: '\n', v: '\v', f: '\f', r: '\r' }

function unquote(name: string): string {
  if (!name.startsWith('"')) return name
  return name
    .slice(1, -1)
    .replace(/\\(?:([0-7]{3})|(.))/g, (_, octal, letter) =>
      octal ? String.fromCharCode(Number.parseInt(octal, 8)) : (ESCAPES[letter] ?? letter),
    )
}
