import { readAttribute } from '../../git/attributes.js'
import type { Repository } from '../../git/repository/repository.js'

const LOCK_FILE =
  /(^|\/)([^/]*\.lock|[^/]*-lock\.(json|yaml)|npm-shrinkwrap\.json|packages\.lock\.json|go\.sum|bun\.lockb|[^/]*\.lockfile)$/
const GENERATED =
  /(\.min\.(js|css)|\.(js|css)\.map|\.pb\.(go|cc|h)|_pb2(_grpc)?\.py|[._]generated\.\w+)$|(^|\/)(node_modules|dist|__generated__)\//

/** Those of these files that a program writes, whose text nobody reads. `linguist-generated` has the last word. */
export async function generatedFiles(repo: Repository, paths: string[]): Promise<Set<string>> {
  const marks = await readAttribute(repo, 'linguist-generated', paths)
  const isGenerated = (path: string): boolean =>
    marks.has(path) ? /^(set|true)$/.test(marks.get(path) ?? '') : LOCK_FILE.test(path) || GENERATED.test(path)
  return new Set(paths.filter(isGenerated))
}
