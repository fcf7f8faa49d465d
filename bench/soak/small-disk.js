import { execFileSync, spawnSync } from 'node:child_process'
import { tempFolder } from '../../test/helpers/repository.js'

const UNSHARE = ['--map-root-user', '--mount']
const hasOwnMounts = process.env.SOAK_HAS_OWN_MOUNTS === 'yes'

export function canHaveOwnMounts() {
  return spawnSync('unshare', [...UNSHARE, 'mount', '-t', 'tmpfs', 'none', tempFolder()]).status === 0
}

/** Runs this script again in a mount namespace, which needs no privilege and leaves no mount behind. */
export function restartWithOwnMounts() {
  if (hasOwnMounts) return
  if (!canHaveOwnMounts()) return console.error('No mount namespace is allowed here, so no disk will be filled.')
  const env = { ...process.env, SOAK_HAS_OWN_MOUNTS: 'yes' }
  process.exit(spawnSync('unshare', [...UNSHARE, ...process.argv], { env, stdio: 'inherit' }).status ?? 1)
}

/** A file system in memory, or else a plain folder that must not be filled. */
export function mountSmallDisk(t) {
  const path = tempFolder()
  if (hasOwnMounts) {
    execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=256m', 'none', path])
    t.teardown(() => execFileSync('umount', ['--lazy', path]))
  }
  return { path, canFill: hasOwnMounts }
}
