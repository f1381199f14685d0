//! The faults that netrole is known to have and that the soak would meet. Each switches a check off,
//! or keeps the script from going there. To mend one, set it to `false`; then remove it.
