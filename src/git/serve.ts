import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Host } from './process/host.js'
import type { Launch } from './process/launch.js'
import { gitEnvironment, type Overrides } from './process/profile.js'

/** A bare repository with refs of its own and a clone's objects. Git serves it under none of the clone's configuration. */
export interface View {
  gitDir: string
  objects: string
}

/** A ref and its id. */
export type ViewRef = [name: string, id: string]

const SERVING: Overrides = [
  ['uploadpack.allowFilter', 'true'],
  // Hidden refs hide no object, so the gateway checks each want itself.
  ['uploadpack.allowAnySHA1InWant', 'true'],
  // That filter reads any blob as its patterns.
  ['uploadpackfilter.sparse:oid.allow', 'false'],
  ['pack.useBitmaps', 'true'],
]

export function writeView(gitDir: string, refs: ViewRef[], head: string, objectFormat: string): void {
  mkdirSync(join(gitDir, 'refs'), { recursive: true, mode: 0o700 })
  const extension = objectFormat === 'sha1' ? '' : `[extensions]\n\tobjectformat = ${objectFormat}\n`
  writeFileSync(join(gitDir, 'config'), `[core]\n\tbare = true\n\trepositoryformatversion = 1\n${extension}`)
  writeFileSync(join(gitDir, 'packed-refs'), refs.map(([name, id]) => `${id} ${name}\n`).join(''))
  writeFileSync(join(gitDir, 'HEAD'), `ref: ${head}\n`)
}

/** Answers one request of a fetch. Without a request, it lists the refs as protocol v0 does. */
export function uploadPack(host: Host, view: View, version: 0 | 2, request?: Buffer): Launch {
  return {
    git: host.git,
    command: 'upload-pack',
    args: ['--stateless-rpc', '--strict', ...(request ? [] : ['--advertise-refs']), view.gitDir],
    cwd: '/',
    env: {
      ...gitEnvironment(host, [...SERVING, ['safe.bareRepository', 'all']]),
      GIT_OBJECT_DIRECTORY: view.objects,
      GIT_PROTOCOL: `version=${version}`,
    },
    input: request,
  }
}

/** Checks a client's pack and stores it in `folder`. A thin pack is refused, since its bases could be unpushed work. */
export function indexPack(host: Host, view: View, folder: string, pack: AsyncIterable<Buffer>): Launch {
  return {
    git: host.git,
    command: 'index-pack',
    args: ['--stdin', '--strict'],
    cwd: '/',
    env: {
      // A larger file is hashed as it streams.
      ...gitEnvironment(host, [['core.bigFileThreshold', '1m']]),
      GIT_DIR: view.gitDir,
      GIT_OBJECT_DIRECTORY: folder,
      GIT_ALTERNATE_OBJECT_DIRECTORIES: asAlternate(view.objects),
    },
    input: pack,
  }
}

/** Git parts that list at each colon, unless the path is quoted. */
export const asAlternate = (path: string): string => `"${path.replace(/["\\]/g, '\\$&')}"`
