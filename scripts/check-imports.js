// Holds the import directions of docs/architecture.md, and who may start a process or read the environment.
import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

const SHARED = ['output', 'errors', 'time', 'version']
const MAY_IMPORT = {
  http: ['mcp', 'gateway', 'tool table', 'store', 'observability'],
  mcp: ['gateway', 'tool table', 'store'],
  gateway: ['tool table', 'store', 'observability', 'git types'],
  repositories: ['gateway', 'tool table', 'git types'],
  workers: ['tools', 'tool table', 'journal', 'git', 'git types'],
  tools: ['tool table', 'history', 'journal', 'git', 'git types'],
  'tool table': ['tools', 'journal', 'git', 'git types'],
  history: ['git', 'git types'],
  journal: ['git', 'git types'],
  git: ['git types'],
  'git types': ['git'],
}

function partOf(path) {
  if (/^src\/tools\/(table|tool|define|context|task|envelope)\./.test(path)) return 'tool table'
  // What the main thread may use of git: none of it starts a process for a call.
  if (/^src\/git\/(control|scope|host)\./.test(path)) return 'git types'
  return /^(?:src\/)?([^/.]+)/.exec(path)[1]
}

const files = ['src', 'workers'].flatMap((root) =>
  readdirSync(root, { recursive: true }).map((name) => join(root, name)),
)
const problems = []
for (const file of files.filter((name) => name.endsWith('.ts'))) {
  const part = partOf(file)
  const text = readFileSync(file, 'utf8')
  const isTop = part === 'cli' || part === 'config'
  if (text.includes("'node:child_process'") && !part.startsWith('git')) problems.push(`${file} starts a process`)
  if (text.includes('process.env') && !isTop) problems.push(`${file} reads the environment`)
  // Types leave nothing in the program.
  for (const [, specifier] of text
    .replace(/^import type [^']*'[^']*'/gm, '')
    .matchAll(/(?:from |import\()'(\.[^']+)'/g)) {
    const target = partOf(join(dirname(file), specifier))
    const allowed = isTop || [part, ...SHARED, ...(MAY_IMPORT[part] ?? [])].includes(target)
    if (!allowed) problems.push(`${file} imports ${specifier}: ${part} may not import ${target}`)
  }
}
for (const problem of problems) console.error(problem)
process.exitCode = problems.length > 0 ? 1 : 0
