import { type Static, Type } from 'typebox'
import { CommitId, Flag, maybe, Text, Whole } from './shapes.js'

export const User = Type.Object({ id: Whole, username: Text })

/** A pipeline that another has triggered. */
const Triggered = Type.Object({
  id: Whole,
  project_id: maybe(Whole),
  status: Text,
  web_url: maybe(Text),
  yaml_errors: maybe(Text),
})
export type Triggered = Static<typeof Triggered>

const Pipeline = Type.Object({ ...Triggered.properties, project_id: Whole, sha: Text, ref: Text })
export type Pipeline = Static<typeof Pipeline>

export const Issue = Type.Object({
  iid: Whole,
  web_url: Text,
  title: Text,
  description: maybe(Text),
  author: maybe(User),
  labels: maybe(Type.Array(Text)),
  state: Type.Enum(['opened', 'closed', 'locked', 'merged']),
  confidential: maybe(Flag),
})

export const MergeRequest = Type.Object({
  ...Issue.properties,
  created_at: maybe(Text),
  closed_at: maybe(Text),
  merged_at: maybe(Text),
  assignees: maybe(Type.Array(User)),
  reviewers: maybe(Type.Array(User)),
  user_notes_count: maybe(Whole),
  user: maybe(Type.Object({ can_merge: Flag })),
  squash: maybe(Flag),
  draft: Flag,
  source_branch: Text,
  target_branch: Text,
  source_project_id: maybe(Whole),
  target_project_id: Whole,
  sha: maybe(CommitId),
  merge_commit_sha: maybe(Text),
  squash_commit_sha: maybe(Text),
  detailed_merge_status: Text,
  diff_refs: maybe(Type.Object({ base_sha: maybe(Text), start_sha: maybe(Text), head_sha: maybe(Text) })),
  head_pipeline: maybe(Pipeline),
})
export type MergeRequest = Static<typeof MergeRequest>

const Role = maybe(Type.Object({ access_level: Whole }))

export const Project = Type.Object({
  id: Whole,
  path_with_namespace: Text,
  default_branch: Text,
  merge_trains_enabled: maybe(Flag),
  merge_pipelines_enabled: maybe(Flag),
  merge_method: maybe(Text),
  squash_option: maybe(Text),
  permissions: maybe(Type.Object({ project_access: Role, group_access: Role })),
})

export const Token = Type.Object({ scopes: Type.Array(Text) })
export const Branch = Type.Object({ commit: Type.Object({ id: CommitId }) })
export const Commit = Type.Object({ parent_ids: Type.Array(Text) })
export const Member = Type.Object({ username: Text, access_level: Whole })
export const DraftNote = Type.Object({ id: Whole, note: Text })
export const TrainCar = Type.Object({ status: Text })
export const Approvals = Type.Object({ approved_by: Type.Array(Type.Object({ user: User })) })
export const Reviewer = Type.Object({ user: User, state: Text })
export const Diff = Type.Object({ old_path: Text, new_path: Text, diff: Text })

export const Note = Type.Object({
  id: Whole,
  body: Text,
  author: User,
  system: Flag,
  resolvable: Flag,
  resolved: maybe(Flag),
  position: maybe(
    Type.Object({
      head_sha: maybe(Text),
      old_path: maybe(Text),
      new_path: maybe(Text),
      old_line: maybe(Whole),
      new_line: maybe(Whole),
    }),
  ),
})

export const Discussion = Type.Object({ id: Type.String({ pattern: '^\\w+$' }), notes: Type.Array(Note) })

/** A job, a trigger of another pipeline, or a status from outside. */
export const Job = Type.Object({
  id: Whole,
  name: Text,
  status: Text,
  allow_failure: maybe(Flag),
  description: maybe(Text),
  failure_reason: maybe(Text),
  web_url: maybe(Text),
  target_url: maybe(Text),
})
export type Job = Static<typeof Job>

export const Bridge = Type.Object({ ...Job.properties, downstream_pipeline: maybe(Triggered) })

export const verdictMutation = (name: 'mergeRequestRequestChanges' | 'mergeRequestDestroyRequestedChanges'): string =>
  `mutation($project: ID!, $iid: String!) { outcome: ${name}(input: { projectPath: $project, iid: $iid }) { errors } }`
export const Outcome = Type.Object({ outcome: Type.Object({ errors: Type.Array(Text) }) })

export const SQUASH_MESSAGE_QUERY = `query($project: ID!, $iid: String!) {
  project(fullPath: $project) { mergeRequest(iid: $iid) { defaultSquashCommitMessage } }
}`
export const SquashMessage = Type.Object({
  project: Type.Object({ mergeRequest: Type.Object({ defaultSquashCommitMessage: maybe(Text) }) }),
})
