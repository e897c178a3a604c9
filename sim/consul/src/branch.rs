//! The agent's branches that a quiet cluster never takes. `explore` seeks them out, and lists those that it missed.

churnsim_engine::branches!(pub Branch {
    RetriesJoin "retry_join fails, and will try again",
    Bootstraps "servers bootstrap a cluster",
    FindsCluster "an empty server finds a cluster, and does not bootstrap",
    BlocksOnBootstrap "an empty server waits for a silent peer, and handles no events",
    ReplacesLookupEntry "a server's lookup entry is taken over by another name",
    SparesLookupEntry "a departure leaves another name's lookup entry in place",
    LosesLookupEntry "a departure takes the lookup entry of a live server",
    LosesOwnLookupEntry "a departure takes a server's own lookup entry",
    AddsPeer "the leader adds a peer or updates its address",
    RemovesClashingPeer "the leader removes a peer whose ID or address a new server has",
    RemovesLeftPeer "the leader removes a peer that has left",
    RemovesLivePeer "the leader removes a live peer by the ID of a name that has left",
    FailsToReconcile "the leader fails to reconcile a member",
    DeregistersOrphan "the leader deregisters a node that Serf does not know",
    RefusesRegistration "the catalog refuses a name that another node ID holds",
    FailsToSync "anti-entropy fails",
    HoldsRequest "a request waits for a leader",
    FailsOver "a client's request fails, and it turns to another server",
    HasNoServers "a client knows no server",
    ForwardsToItself "a server forwards a request to itself",
});
