import { join } from 'node:path'
import { Type } from 'typebox'
import { diskSpace, folderBytes, namesIn, reserveOf } from '../../files/disk.js'
import { snapshotBytes } from '../../journal/sweep.js'
import { whyBehind } from '../../operations/managed/standing.js'
import { defineTool } from '../../tools/define.js'
import { RepoPath } from '../../tools/schemas.js'

const Figure = Type.Optional(Type.Number())

export const measureUpkeep = defineTool({
  name: 'task:measure',
  description: 'Measure what a repository takes on disk, and whether its checkout is behind, for the gauges.',
  effect: 'read',
  input: Type.Object({ repo_path: RepoPath }),
  output: Type.Object({
    behind: Figure,
    worktrees: Figure,
    object_bytes: Figure,
    snapshot_bytes: Figure,
    snapshot_limit_bytes: Figure,
    disk_free_bytes: Figure,
    disk_size_bytes: Figure,
    disk_reserve_bytes: Figure,
  }),
  async run(_, { repo, settings }) {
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
