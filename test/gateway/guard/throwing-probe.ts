/** A plugin that fails as it is loaded. */
export default {
  id: "probe",
  register() {
    throw new Error("thrown on purpose");
  },
};
