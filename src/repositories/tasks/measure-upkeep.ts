import { join } from 'node:path'
import { diskSpace, folderBytes, namesIn, reserveOf } from '../../files/disk.js'
import { snapshotBytes } from '../../journal/snapshot-room.js'
import { whyBehind } from '../../operations/managed/standing.js'
import { defineJob } from '../../tools/job.js'

/** Measure what a repository takes on disk, and whether its checkout is behind, for the gauges. */
export const measureUpkeep = defineJob({
  effect: 'read',
  async run(_: object, { repo, settings }) {
    const { commonDir } = repo.layout
    const disk = diskSpace(commonDir)
    return {
      behind: repo.settings.url ? Number((await whyBehind(repo)) !== undefined) : undefined,
      worktrees: namesIn(join(commonDir, 'worktrees')).length,
      object_bytes: await folderBytes(join(commonDir, 'objects')),
      snapshot_bytes: await snapshotBytes(repo),
      snapshot_limit_bytes: settings.maxTotalSnapshotBytes,
      disk_free_bytes: disk?.free,
      disk_size_bytes: disk?.size,
      disk_reserve_bytes: disk && reserveOf(disk, settings.minFreeBytes),
    }
  },
})
