import { dirname, join, relative } from 'node:path'
import { GatewayError } from '../errors.js'
import { withScratchFolder } from '../files/scratch.js'
import { entryAt, readIfFile } from '../files/stamps.js'
import { listSome } from '../output/text.js'
import { configPath } from './files/config.js'
import { encodeName, IndexFile } from './files/index-file.js'
import { allowedFilters } from './process/profile.js'
import { joinFields, splitFields } from './process/records.js'
import type { Repository } from './repository/repository.js'

const LARGEST_SCANNED_BYTES = 256 * 1024

/** The paths for which an attribute is specified, with its value: as the working tree has it, or as `tree` would. */
export async function readAttribute(
  repo: Repository,
  attribute: string,
  paths: readonly string[],
  tree?: string,
): Promise<Map<string, string>> {
  if (paths.length === 0) return new Map()
  const ask = (args: string[], env: Record<string, string> = {}): Promise<string> =>
    repo.text('check-attr', ['-z', '--stdin', ...args, attribute], { input: joinFields(paths), env })
  // Git 2.39 has no `check-attr --source`.
  const askOfTree = async (folder: string, id: string): Promise<string> => {
    const env = { GIT_INDEX_FILE: join(folder, 'index') }
    await repo.run('read-tree', [id], { env, overrides: [['core.splitIndex', 'false']] })
    return ask(['--cached'], env)
  }
  const fields = splitFields(await (tree ? withScratchFolder((folder) => askOfTree(folder, tree)) : ask([])))
  const values = new Map<string, string>()
  for (let at = 0; at < fields.length; at += 3) {
    const [path = '', , value = ''] = fields.slice(at, at + 3)
    if (value !== 'unspecified') values.set(path, value)
  }
  return values
}

/** Git passes over a filter that no configuration defines. LFS counts as defined: its pointers are never the content. */
function isDisabled({ config, settings }: Repository, name: string): boolean {
  const isDefined = [...config.entries, ...config.possible].some(({ key }) => key.startsWith(`filter.${name}.`))
  return (isDefined || name === 'lfs') && !Object.hasOwn(allowedFilters(settings), name)
}

/** False when no file from which git takes these paths' attributes holds the word, which saves asking git. */
export async function mayHaveFilter(repo: Repository, paths: readonly string[]): Promise<boolean> {
  if (paths.length === 0) return false
  if (!repo.layout.workTree || repo.config.possible.some(({ key }) => key === 'attr.tree')) return true
  const index = await IndexFile.read(repo)
  return attributeFiles(repo, paths).some((file) => {
    const stats = entryAt(file)
    // For a file that is missing, git takes the one in the index.
    if (!stats) return index.at(encodeName(relative(repo.top, file))) !== null
    return !stats.isFile() || stats.size > LARGEST_SCANNED_BYTES || mayHold(file, 'filter')
  })
}

function mayHold(file: string, word: string): boolean {
  try {
    return readIfFile(file)?.includes(word) ?? true
  } catch {
    return true
  }
}

/** Without its filter, git would store or check out the wrong bytes and report success. */
export async function requireAllowedFilters(
  repo: Repository,
  paths: readonly string[],
  incoming: readonly string[] = [],
): Promise<void> {
  const found = (await mayHaveFilter(repo, paths)) ? [...(await readAttribute(repo, 'filter', paths))] : []
  if (paths.some((path) => path.endsWith('.gitattributes'))) {
    for (const tree of incoming) found.push(...(await readAttribute(repo, 'filter', paths, tree)))
  }
  const filters = found.filter(([, name]) => isDisabled(repo, name))
  if (filters[0] === undefined) return
  throw new GatewayError(
    'filter_not_allowed',
    `${listSome([...new Set(filters.map(([path]) => path))])}: needs the '${filters[0][1]}' filter, which the gateway ` +
      'does not run. Leave these files to a person, or have the operator allow the filter for this repository.',
  )
}

/** Says so when a read may be wrong because a filter that git would have run is switched off. */
export function noteDisabledFilters(repo: Repository): void {
  const rules = attributeFiles(repo, []).map((file) => (entryAt(file)?.isFile() ? readIfFile(file) : ''))
  const used = [...rules.join('\n').matchAll(/^[^#\n]*\sfilter=([\w.-]+)/gm)].map(([, name = '']) => name)
  const disabled = [...new Set([...used, ...repo.config.subsections('filter')])].filter((name) =>
    isDisabled(repo, name),
  )
  if (disabled.length === 0) return
  repo.context.note(
    `Files that use the ${listSome(disabled)} filter may show as modified: the gateway does not run it.`,
  )
}

/** The folders that hold these paths, at any depth, and `.` for the top. */
export function foldersAbove(paths: readonly string[]): string[] {
  const folders = new Set(['.'])
  for (const path of paths) {
    for (let folder = dirname(path); !folders.has(folder); folder = dirname(folder)) folders.add(folder)
  }
  return [...folders]
}

/** Every file from which git could take attributes for these paths. */
export function attributeFiles(repo: Repository, paths: readonly string[]): string[] {
  const { HOME = '/dev/null', XDG_CONFIG_HOME = join(HOME, '.config') } = repo.context.host.user ?? {}
  const configured = repo.config.get('core.attributesfile')
  return [
    ...foldersAbove(paths).map((folder) => join(repo.top, folder, '.gitattributes')),
    join(repo.layout.commonDir, 'info/attributes'),
    configured ? configPath(configured, repo.top, HOME) : join(XDG_CONFIG_HOME, 'git/attributes'),
  ]
}
