// A dynamic import of the package itself would put all of its commands in the bundle.
export { DescribeExecutionCommand, SFNClient, StartExecutionCommand } from "@aws-sdk/client-sfn";
