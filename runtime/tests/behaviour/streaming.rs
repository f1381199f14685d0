//! Level actors that are unloaded and placed again, and large first values.
