import { Type } from 'typebox'

/** Of a pull request or an issue. */
export const HostNumber = Type.Integer({ minimum: 1 })
