import type { ToolsetDeclaration } from '../define.js'
import { getCloneUrl } from './get-clone-url.js'
import { lineHistory } from './line-history.js'
import { listFiles } from './list-files.js'
import { listRepositories } from './list-repositories.js'
import { listTags } from './list-tags.js'
import { readFile } from './read-file.js'
import { reviewBranch } from './review-branch.js'
import { searchCode } from './search-code.js'
import { searchHistory } from './search-history.js'

export const browse: ToolsetDeclaration = {
  name: 'browse',
  tools: [
    listRepositories,
    listFiles,
    listTags,
    readFile,
    searchCode,
    searchHistory,
    lineHistory,
    reviewBranch,
    getCloneUrl,
  ],
}
