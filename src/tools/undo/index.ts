import type { ToolDeclaration } from '../define.js'
import { operationLog } from './operation-log.js'
import { undoOperation } from './undo-operation.js'

export const undo: ToolDeclaration[] = [operationLog, undoOperation]
