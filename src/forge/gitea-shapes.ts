import { type Static, Type } from 'typebox'
import { CommentShape, CommitId, Flag, Label, Login, maybe, Text, Whole } from './shapes.js'

/** `label` stays the branch's name after the branch is deleted; `ref` does not. */
const End = Type.Object({ label: Text, sha: Type.String({ pattern: '^[0-9a-f]*$' }), repo_id: Whole })

export const Pull = Type.Object({
  number: Whole,
  html_url: Text,
  title: Text,
  body: maybe(Text),
  user: Login,
  state: Type.Enum(['open', 'closed']),
  labels: maybe(Type.Array(Label)),
  created_at: Text,
  closed_at: maybe(Text),
  comments: Whole,
  draft: maybe(Flag),
  mergeable: Flag,
  merged: Flag,
  merge_commit_sha: maybe(Text),
  head: End,
  base: End,
})
export type Pull = Static<typeof Pull>

export const Repository = Type.Object({
  id: Whole,
  full_name: Text,
  default_branch: Text,
  default_merge_style: maybe(Text),
  allow_merge_commits: maybe(Flag),
  allow_rebase_explicit: maybe(Flag),
  allow_squash_merge: maybe(Flag),
  allow_rebase: maybe(Flag),
  allow_fast_forward_only_merge: maybe(Flag),
  permissions: maybe(Type.Object({ push: Flag })),
})

export const Branch = Type.Object({
  commit: Type.Object({ id: CommitId }),
  required_approvals: Whole,
  enable_status_check: Flag,
  status_check_contexts: maybe(Type.Array(Text)),
  user_can_merge: Flag,
})

export const Review = Type.Object({
  ...CommentShape.properties,
  state: Text,
  commit_id: Text,
  official: Flag,
  dismissed: Flag,
  stale: Flag,
  comments_count: Whole,
})
export type Review = Static<typeof Review>

/** `position` is a line of the new file, and `original_position` one of the old. The other is 0. */
export const LineComment = Type.Object({
  ...CommentShape.properties,
  path: Text,
  position: Whole,
  original_position: Whole,
  resolver: Login,
})

export const GitRefs = Type.Array(Type.Object({ ref: Text, object: Type.Object({ sha: CommitId }) }))
export const Found = Type.Object({ number: Whole, user: Login, repository: Type.Object({ id: Whole }) })
export const ChangedFile = Type.Object({ filename: Text })
export const Status = Type.Object({ context: Text, status: Text, description: maybe(Text), target_url: maybe(Text) })
export const Run = Type.Object({ id: Whole, html_url: Text })
