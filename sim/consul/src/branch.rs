//! The branches of Consul's own that a quiet cluster never takes. `explore` lists those that it missed.

churnsim_engine::branches!(pub Branch {
    RefusesRegistration "the catalog refuses a name that another node ID holds",
    FailsToSync "anti-entropy fails",
    FailsOver "a client's request fails, and it turns to another server",
    HasNoServers "a client knows no server",
});
