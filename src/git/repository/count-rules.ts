import { createHash } from 'node:crypto'
import { join } from 'node:path'
import { LRUCache } from 'lru-cache'
import { entryAt, readIfFile, Stamps } from '../../files/stamps.js'
import { attributeFiles, foldersAbove } from '../attributes.js'
import { decodeName, IndexFile } from '../files/index-file.js'
import { splitLines } from '../process/records.js'
import type { Repository } from './repository.js'

/** Everything besides a commit's id that shapes its parents and its line counts. */
export interface CountRules {
  digest: string
  /** The lines that can make a file binary or text, by the path of their `.gitattributes`. */
  attributes: Map<string, string>
  algorithm: string | undefined
  /** The commits at which a shallow clone is cut. */
  boundary: string[]
}

const SHAPING_CONFIG = /^diff\.(algorithm|renamelimit|.*\.(binary|algorithm))$/s
const known = new LRUCache<number, { rules: CountRules; stamps: Stamps }>({ max: 64 })

export async function readCountRules(repo: Repository): Promise<CountRules> {
  const { serial, gitDir, commonDir, workTree } = repo.layout
  const cached = known.get(serial)
  if (cached?.stamps.fresh) return cached.rules

  const stamps = new Stamps().add(join(gitDir, 'index'))
  const [, ...outsideTree] = attributeFiles(repo, [])
  stamps.add(...outsideTree)
  const outside = outsideTree.map((file) => readIfFile(file) ?? '')
  const inside = workTree ? await readTreeAttributes(repo, stamps) : []
  // Behind a macro any name can stand for `-diff`. Otherwise an edit to, say, `eol` need not cost a new index.
  const hasMacro = [...outside, ...inside.map(([, text]) => text)].some((text) => /\[attr\].*(diff|binary)/.test(text))
  const relevant = (text: string): string =>
    splitLines(text)
      .filter((line) => hasMacro || /diff|binary/.test(line))
      .join('\n')
  const attributes = new Map(inside.map(([path, text]) => [path, relevant(text)] as const).filter(([, text]) => text))
  const config = repo.config.entries.filter(({ key, own }) => !own && SHAPING_CONFIG.test(key))
  const boundary = splitLines(readIfFile(join(commonDir, 'shallow')) ?? '').sort()
  const shape = [[...attributes], outside.map(relevant), config.map(({ key, value }) => [key, value]), boundary]
  const rules = {
    digest: createHash('sha256').update(JSON.stringify(shape)).digest('hex'),
    attributes,
    algorithm: config.findLast(({ key }) => key === 'diff.algorithm')?.value,
    boundary,
  }
  known.set(serial, { rules, stamps })
  return rules
}

/** The `.gitattributes` of every folder with tracked files. Like `git log`, it reads them from the disk alone. */
async function readTreeAttributes(repo: Repository, stamps: Stamps): Promise<[path: string, text: string][]> {
  const paths = foldersAbove((await IndexFile.read(repo)).names())
    .map((folder) => join(decodeName(folder), '.gitattributes'))
    // A crafted index can hold any path, and these are written out again.
    .filter((path) => !path.split('/').includes('..'))
  stamps.add(...paths.map((path) => join(repo.top, path)))
  return paths
    .filter((path) => entryAt(join(repo.top, path))?.isFile())
    .map((path) => [path, readIfFile(join(repo.top, path)) ?? ''])
}
