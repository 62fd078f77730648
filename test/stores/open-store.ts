/** Opens the store that is named on the command line. */
import { open } from "../../plugin/store/open.ts";

open(process.argv[2]).close();
