// Holds the import directions of docs/architecture.md, forbids cycles, and says who may start a process, run git or
// read the environment.
import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

const SHARED = ['output', 'files', 'errors', 'patterns', 'time', 'duration', 'version']
const GIT = ['git', 'git types']
const MAY_IMPORT = {
  config: ['gateway', 'http', 'observability', 'tool table', 'forge', 'git types'],
  console: ['oversight', 'http', 'gateway', 'store', 'observability'],
  oversight: ['http', 'gateway', 'repositories', 'jobs', 'tool table', 'git types'],
  'smart-http': ['http', 'gateway', 'repositories', 'jobs', 'observability', 'tool table', 'journal', ...GIT],
  http: ['mcp', 'gateway', 'tool table', 'store', 'observability'],
  mcp: ['gateway', 'tool table', 'store'],
  gateway: ['tool table', 'store', 'observability', 'git types'],
  repositories: ['gateway', 'jobs', 'tool table', 'git types'],
  workers: [
    'tools',
    'jobs',
    'tool table',
    'operations',
    'outgoing',
    'branch facts',
    'forge',
    'writes',
    'journal',
    ...GIT,
  ],
  'tool table': ['tools'],
  jobs: [
    'tools',
    'tool table',
    'operations',
    'outgoing',
    'branch facts',
    'forge',
    'history',
    'writes',
    'journal',
    ...GIT,
  ],
  tools: ['tool table', 'operations', 'outgoing', 'branch facts', 'forge', 'history', 'writes', 'journal', ...GIT],
  operations: ['outgoing', 'branch facts', 'forge', 'history', 'writes', 'journal', ...GIT],
  outgoing: ['branch facts', 'writes', 'journal', ...GIT],
  'branch facts': ['journal', ...GIT],
  writes: ['journal', ...GIT],
  journal: GIT,
  history: GIT,
  git: GIT,
  forge: [],
}

function partOf(path) {
  if (/^src\/tools\/(table|tool|define|job|context|task|envelope|schemas|selection|next-steps)\./.test(path))
    return 'tool table'
  if (/^src\/(repositories\/tasks|oversight\/actions|smart-http\/jobs)\//.test(path)) return 'jobs'
  if (/^src\/operations\/(reading\/merged|managed\/purged)\./.test(path)) return 'branch facts'
  // What the main thread may use of git: none of it starts a process for a call.
  if (/^src\/git\/\w+\/(control|scope|host|libc)\./.test(path)) return 'git types'
  return /^(?:src\/)?([^/.]+)/.exec(path)[1]
}

const files = ['src', 'workers']
  .flatMap((root) => readdirSync(root, { recursive: true }).map((name) => join(root, name)))
  .filter((name) => name.endsWith('.ts'))
const problems = []
const imports = new Map()
for (const file of files) {
  const part = partOf(file)
  const text = readFileSync(file, 'utf8')
  if (/'node:child_process'|\.posix_spawn\(/.test(text) && !GIT.includes(part))
    problems.push(`${file} starts a process`)
  if (text.includes('process.env') && part !== 'config') problems.push(`${file} reads the environment`)
  if (/\.(run|text|stream)\(\s*'[a-z-]+',\s*\[/.test(text) && ![...GIT, 'cli'].includes(part))
    problems.push(`${file} builds a git command: put it in src/git/`)
  if (/\bpushRefs\b/.test(text) && !['git', 'outgoing'].includes(part)) problems.push(`${file} pushes past the gate`)
  const specifiers = text.matchAll(/(?:from |import\()'(\.[^']+)\.js'/g)
  imports.set(
    file,
    [...specifiers].map(([, specifier]) => join(dirname(file), `${specifier}.ts`)),
  )
  // Types leave nothing in the program, so they may come from any part but never lead in a circle.
  const values = text.replace(/^import type [^']*'[^']*'/gm, '').matchAll(/(?:from |import\()'(\.[^']+)\.js'/g)
  for (const imported of [...values].map(([, specifier]) => join(dirname(file), `${specifier}.ts`))) {
    const target = partOf(imported)
    const allowed = part === 'cli' || [part, ...SHARED, ...(MAY_IMPORT[part] ?? [])].includes(target)
    if (!allowed) problems.push(`${file} imports ${imported}: ${part} may not import ${target}`)
  }
}

const visited = new Set()
function findCycles(file, trail) {
  if (trail.includes(file)) problems.push(`import cycle: ${[...trail.slice(trail.indexOf(file)), file].join(' > ')}`)
  if (visited.has(file)) return
  visited.add(file)
  for (const imported of imports.get(file) ?? []) findCycles(imported, [...trail, file])
}
for (const file of files) findCycles(file, [])

for (const problem of problems) console.error(problem)
process.exitCode = problems.length > 0 ? 1 : 0
