import { type Static, Type } from 'typebox'
import type { Dialect } from './api.js'
import { CommentShape, CommitId, Flag, Label, Login, maybe, Text, Whole } from './shapes.js'

export const GITHUB: Dialect = {
  headers: { accept: 'application/vnd.github+json', 'x-github-api-version': '2022-11-28' },
  page: ['per_page', 100],
  revalidates: true,
}

const End = Type.Object({ ref: Text, sha: CommitId, repo: maybe(Type.Object({ id: Whole })) })

export const Pull = Type.Object({
  number: Whole,
  node_id: Text,
  html_url: Text,
  title: Text,
  body: maybe(Text),
  user: Login,
  state: Type.Enum(['open', 'closed']),
  labels: maybe(Type.Array(Label)),
  assignees: maybe(Type.Array(Login)),
  created_at: maybe(Text),
  closed_at: maybe(Text),
  comments: maybe(Whole),
  review_comments: maybe(Whole),
  draft: maybe(Flag),
  merged_at: maybe(Text),
  merge_commit_sha: maybe(Text),
  head: End,
  base: End,
  mergeable_state: maybe(Text),
})
export type Pull = Static<typeof Pull>

export const Repository = Type.Object({
  id: Whole,
  full_name: Text,
  default_branch: Text,
  permissions: maybe(Type.Object({ push: Flag })),
  allow_merge_commit: maybe(Flag),
  allow_squash_merge: maybe(Flag),
  allow_rebase_merge: maybe(Flag),
})

export const Branch = Type.Object({
  protection: maybe(
    Type.Object({
      required_status_checks: maybe(Type.Object({ enforcement_level: maybe(Text), contexts: Type.Array(Text) })),
    }),
  ),
})

/** A rule of a ruleset. Its type says which parameters it has. */
export const Rule = Type.Object({
  type: Text,
  parameters: maybe(
    Type.Object({
      allowed_merge_methods: maybe(Type.Array(Text)),
      required_status_checks: maybe(Type.Array(Type.Object({ context: Text }))),
      merge_method: maybe(Text),
    }),
  ),
})

export const Permission = Type.Object({ permission: Text })
export const GitRef = Type.Object({ object: Type.Object({ sha: CommitId }) })
export const Merged = Type.Object({ merged: Type.Literal(true) })
export const Review = Type.Object({ ...CommentShape.properties, state: Text, commit_id: maybe(Text) })

export const LineComment = Type.Object({
  ...CommentShape.properties,
  in_reply_to_id: maybe(Whole),
  path: Text,
  commit_id: CommitId,
  original_commit_id: CommitId,
  line: maybe(Whole),
  original_line: maybe(Whole),
  side: maybe(Text),
  subject_type: maybe(Text),
})

export const Job = Type.Object({ id: Whole, name: Text, conclusion: maybe(Text), html_url: maybe(Text) })
export const WorkflowRun = Type.Object({
  ...Job.properties,
  name: maybe(Text),
  workflow_id: maybe(Whole),
  event: maybe(Text),
  check_suite_id: maybe(Whole),
})

export const CheckRun = Type.Object({
  ...Job.properties,
  output: Type.Object({ title: maybe(Text), summary: maybe(Text) }),
  check_suite: maybe(Type.Object({ id: Whole })),
  app: maybe(Type.Object({ slug: maybe(Text) })),
})

export const Status = Type.Object({ context: Text, state: Text, description: maybe(Text), target_url: maybe(Text) })

const inPull = (fields: string, variables = ''): string =>
  `query($owner: String!, $name: String!, $number: Int!${variables}) {
    repository(owner: $owner, name: $name) { pullRequest(number: $number) { ${fields} } }
  }`

export const STANDING_QUERY = inPull('reviewDecision viewerDidAuthor isMergeQueueEnabled isInMergeQueue')
const PullStanding = Type.Object({
  reviewDecision: maybe(Text),
  viewerDidAuthor: maybe(Flag),
  isMergeQueueEnabled: maybe(Flag),
  isInMergeQueue: maybe(Flag),
})
export const Standing = Type.Object({ repository: Type.Object({ pullRequest: PullStanding }) })

export const MERGING_QUERY = inPull(
  'viewerMergeBodyText(mergeType: SQUASH) baseRef { refUpdateRule { requiresLinearHistory } }',
)
const PullMerging = Type.Object({
  viewerMergeBodyText: maybe(Text),
  baseRef: maybe(Type.Object({ refUpdateRule: maybe(Type.Object({ requiresLinearHistory: Flag })) })),
})
export const Merging = Type.Object({ repository: Type.Object({ pullRequest: PullMerging }) })

export const VIEWER_QUERY = 'query { viewer { login } }'
export const Viewer = Type.Object({ viewer: Type.Object({ login: Text }) })

export const THREADS_QUERY = inPull(
  `reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { id isResolved comments(first: 1) { nodes { fullDatabaseId } } }
  }`,
  ', $after: String',
)
const ReviewThreads = Type.Object({
  pageInfo: Type.Object({ hasNextPage: Flag, endCursor: maybe(Text) }),
  nodes: Type.Array(
    Type.Object({
      id: Text,
      isResolved: Flag,
      comments: Type.Object({ nodes: Type.Array(Type.Object({ fullDatabaseId: maybe(Text) })) }),
    }),
  ),
})
export const Threads = Type.Object({
  repository: Type.Object({ pullRequest: Type.Object({ reviewThreads: ReviewThreads }) }),
})

export const draftMutation = (isDraft: boolean): string =>
  `mutation($id: ID!) {
    ${isDraft ? 'convertPullRequestToDraft' : 'markPullRequestReadyForReview'}(input: { pullRequestId: $id }) {
      clientMutationId
    }
  }`

export const RESOLVE_MUTATION =
  'mutation($id: ID!) { resolveReviewThread(input: { threadId: $id }) { clientMutationId } }'

export const ENQUEUE_MUTATION = `mutation($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: { pullRequestId: $id, expectedHeadOid: $head }) { clientMutationId }
}`
