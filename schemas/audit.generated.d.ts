// Generated from schemas/audit.schema.json by "npm run build". Do not edit.

/**
 * The value of `audit` in the plugin's config.
 */
export interface AuditConfig {
  /**
   * How long audit entries and receipts are kept.
   */
  keepLog?: string;
  /**
   * How long a message's text is kept after it was delivered or ended otherwise.
   */
  keepTexts?: string;
}
