/** Opens the store that is named on the command line, with one more step of migration than the plugin has. */
import { MIGRATIONS } from "../../plugin/mail/store/formats.ts";
import { open } from "../../plugin/mail/store/open.ts";

MIGRATIONS.push((database) => database.exec("UPDATE messages SET text = upper(text); CREATE TABLE later (n)"));
open(process.argv[2]).close();
