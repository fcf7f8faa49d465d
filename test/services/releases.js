import { execFileSync } from 'node:child_process'
import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { tempFolder } from '../helpers/repository.js'

/** The commit of each released format of stored data. */
export const FORMATS = { 1: '33c17321ab777983677c51beaf5b24d80bea51c2', 2: '2bf36ea2808e73fa432248941b3c63f411e6ae62' }

/** Builds a release from this repository's history, which a shallow clone lacks. Returns its command. */
export function buildRelease(format) {
  const [project, folder] = [fileURLToPath(new URL('../..', import.meta.url)), tempFolder()]
  const input = execFileSync('git', ['archive', FORMATS[format]], { cwd: project, maxBuffer: 2 ** 30 })
  execFileSync('tar', ['-x'], { cwd: folder, input })
  symlinkSync(join(project, 'node_modules'), join(folder, 'node_modules'))
  execFileSync(process.execPath, ['scripts/build.js'], { cwd: folder })
  return join(folder, 'dist/src/cli.js')
}
