import { dirname } from 'node:path'
import { pathFrom } from '../../files/paths.js'
import { targetOf } from '../../files/stamps.js'

export interface ConfigEntry {
  /** Section and name in lower case; a subsection keeps its case. */
  key: string
  value: string
  /** From the local user's global or system configuration, which is trusted, rather than the repository's. */
  own: boolean
  file: string
}

export type ReadConfig = (args: string[]) => Promise<string>

const LIST = ['--list', '-z', '--show-scope', '--show-origin']
const MAX_INCLUDES = 50

export function parseConfigList(text: string, cwd: string): ConfigEntry[] {
  const fields = text.split('\0')
  const entries: ConfigEntry[] = []
  for (let at = 0; at + 2 < fields.length; at += 3) {
    const [scope, origin = '', pair = ''] = fields.slice(at, at + 3)
    if (!origin.startsWith('file:')) continue
    const newline = pair.indexOf('\n')
    entries.push({
      key: newline < 0 ? pair : pair.slice(0, newline),
      value: newline < 0 ? 'true' : pair.slice(newline + 1),
      own: scope !== 'local' && scope !== 'worktree' && scope !== 'command',
      file: pathFrom(cwd, origin.slice('file:'.length)),
    })
  }
  return entries
}

/** A repository's configuration as it stood when the repository was opened. */
export class GitConfig {
  /** What is in force, lowest precedence first. */
  readonly entries: ConfigEntry[]
  /** All that the repository could bring into force: a conditional include can turn true in mid-command. */
  readonly possible: ConfigEntry[]
  readonly includes: { path: string; own: boolean }[]

  constructor(entries: ConfigEntry[], possible: ConfigEntry[], includes: { path: string; own: boolean }[]) {
    this.entries = entries
    this.possible = possible
    this.includes = includes
  }

  static async read(readConfig: ReadConfig, cwd: string, home: string): Promise<GitConfig> {
    const entries = parseConfigList(await readConfig(LIST), cwd)
    const possible = entries.filter((entry) => !entry.own)
    const includes: { path: string; own: boolean }[] = []
    const queue = [...entries]
    for (const { key, value, own, file } of queue) {
      if (!/^include(if\..*)?\.path$/s.test(key)) continue
      const path = configPath(value, dirname(file), home)
      if (includes.some((known) => known.path === path && known.own === own)) continue
      includes.push({ path, own })
      if (own || includes.length > MAX_INCLUDES || !targetOf(path)?.isFile()) continue
      const included = parseConfigList(await readConfig([...LIST, '--no-includes', '--file', path]), cwd)
      possible.push(...included)
      queue.push(...included)
    }
    return new GitConfig(entries, possible, includes)
  }

  get tooManyIncludes(): boolean {
    return this.includes.length > MAX_INCLUDES
  }

  all(key: string): string[] {
    return this.entries.filter((entry) => entry.key === key).map((entry) => entry.value)
  }

  get(key: string): string | undefined {
    return this.entries.findLast((entry) => entry.key === key)?.value
  }

  own(key: string): string | undefined {
    return this.entries.findLast((entry) => entry.own && entry.key === key)?.value
  }

  /** The names in `[section "name"]`, wherever the repository could define one. */
  subsections(section: string): string[] {
    const names = this.possible
      .filter(({ key }) => key.startsWith(`${section}.`) && key.lastIndexOf('.') > section.length)
      .map(({ key }) => key.slice(section.length + 1, key.lastIndexOf('.')))
    return [...new Set(names)]
  }
}

export function isTrue(value: string | undefined): boolean {
  return value !== undefined && /^(true|yes|on|-?[1-9]\d*)$/i.test(value)
}

export function configPath(value: string, base: string, home: string): string {
  return value.startsWith('~/') ? home + value.slice(1) : pathFrom(base, value)
}
