export interface BatchSettings {}
