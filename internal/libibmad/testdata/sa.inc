#define RECORD(name, id, c_type) TYPE(sa.name, cl_ntoh16(IB_MAD_ATTR_##id##_RECORD)); __attribute__((unused)) c_type *r = (void *)b

// We give the selector that is 0 on the wire as 4.
static int selector(uint8_t byte) { return byte >> 6 ? byte >> 6 : 4; }

static void header(uint8_t *b)
{
	// Both libraries count from the start of the MAD.
	uint8_t mad[256];
	memcpy(mad + 24, b, 32);
	b = mad;
	ib_rmpp_mad_t *rmpp = (void *)mad;
	TYPE(sa.Header, NO_ID);
	MAD(RMPPVersion, SA_RMPP_VERS);
	MAD(RMPPType, SA_RMPP_TYPE);
	MAD(RMPPRespTime, SA_RMPP_RESP);
	MAD(RMPPStatus, SA_RMPP_STATUS);
	MAD(Segment, SA_RMPP_SEGNUM);
	MAD(PayloadLength, SA_RMPP_LEN);
	MAD(SMKey, SA_MKEY);
	MAD(AttributeOffset, SA_ATTROFFS);
	MAD(Mask, SA_COMPMASK);
	IS(RMPPLast, ib_rmpp_is_flag_set(rmpp, IB_RMPP_FLAG_LAST));
	IS(RMPPFirst, ib_rmpp_is_flag_set(rmpp, IB_RMPP_FLAG_FIRST));
	IS(RMPPActive, ib_rmpp_is_flag_set(rmpp, IB_RMPP_FLAG_ACTIVE));
}

static void path_record(uint8_t *b)
{
	RECORD(PathRecord, PATH, ib_path_rec_t);
	ARRAY(DGID, 16, 1, SA_PR_DGID);
	ARRAY(SGID, 16, 1, SA_PR_SGID);
	MAD(DLID, SA_PR_DLID);
	MAD(SLID, SA_PR_SLID);
	MAD(NumbPath, SA_PR_NPATH);
	MAD(SL, SA_PR_SL);
	IS(ServiceID, cl_ntoh64(r->service_id));
	IS(RawTraffic, cl_ntoh32(r->hop_flow_raw) >> 31);
	IS(FlowLabel, ib_path_rec_flow_lbl(r));
	IS(HopLimit, ib_path_rec_hop_limit(r));
	IS(TrafficClass, r->tclass);
	IS(Reversible, r->num_path >> 7);
	IS(PKey, cl_ntoh16(r->pkey));
	IS(QoSClass, ib_path_rec_qos_class(r));
	IS(MTUSelector, selector(r->mtu));
	IS(MTU, ib_path_rec_mtu(r));
	IS(RateSelector, selector(r->rate));
	IS(Rate, ib_path_rec_rate(r));
	IS(PacketLifeSelector, selector(r->pkt_life));
	IS(PacketLife, ib_path_rec_pkt_life(r));
	IS(Preference, r->preference);
	MASK(ServiceID, IB_PR_COMPMASK_SERVICEID);
	MASK(DGID, IB_PR_COMPMASK_DGID);
	MASK(SGID, IB_PR_COMPMASK_SGID);
	MASK(DLID, IB_PR_COMPMASK_DLID);
	MASK(SLID, IB_PR_COMPMASK_SLID);
	MASK(RawTraffic, IB_PR_COMPMASK_RAWTRAFFIC);
	MASK(FlowLabel, IB_PR_COMPMASK_FLOWLABEL);
	MASK(HopLimit, IB_PR_COMPMASK_HOPLIMIT);
	MASK(TrafficClass, IB_PR_COMPMASK_TCLASS);
	MASK(Reversible, IB_PR_COMPMASK_REVERSIBLE);
	MASK(NumbPath, IB_PR_COMPMASK_NUMBPATH);
	MASK(PKey, IB_PR_COMPMASK_PKEY);
	MASK(QoSClass, IB_PR_COMPMASK_QOS_CLASS);
	MASK(SL, IB_PR_COMPMASK_SL);
	MASK(MTUSelector, IB_PR_COMPMASK_MTUSELEC);
	MASK(MTU, IB_PR_COMPMASK_MTUSELEC | IB_PR_COMPMASK_MTU);
	MASK(RateSelector, IB_PR_COMPMASK_RATESELEC);
	MASK(Rate, IB_PR_COMPMASK_RATESELEC | IB_PR_COMPMASK_RATE);
	MASK(PacketLifeSelector, IB_PR_COMPMASK_PKTLIFETIMESELEC);
	MASK(PacketLife, IB_PR_COMPMASK_PKTLIFETIMESELEC | IB_PR_COMPMASK_PKTLIFETIME);
}

static void mc_member_record(uint8_t *b)
{
	RECORD(MCMemberRecord, MCMEMBER, ib_member_rec_t);
	ARRAY(MGID, 16, 1, SA_MCM_MGID);
	ARRAY(PortGID, 16, 1, SA_MCM_PORTGID);
	MAD(QKey, SA_MCM_QKEY);
	MAD(MLID, SA_MCM_MLID);
	MAD(SL, SA_MCM_SL);
	MAD(MTU, SA_MCM_MTU);
	MAD(Rate, SA_MCM_RATE);
	MAD(TrafficClass, SA_MCM_TCLASS);
	MAD(PKey, SA_MCM_PKEY);
	MAD(FlowLabel, SA_MCM_FLOW_LABEL);
	MAD(JoinState, SA_MCM_JOIN_STATE);
	MAD(ProxyJoin, SA_MCM_PROXY_JOIN);
	uint8_t hops, scope;
	ib_member_get_sl_flow_hop(r->sl_flow_hop, NULL, NULL, &hops);
	ib_member_get_scope_state(r->scope_state, &scope, NULL);
	IS(HopLimit, hops);
	IS(Scope, scope);
	IS(MTUSelector, selector(r->mtu));
	IS(RateSelector, selector(r->rate));
	IS(PacketLifeSelector, selector(r->pkt_life));
	IS(PacketLife, r->pkt_life & IB_PATH_REC_BASE_MASK);
	MASK(MGID, IB_MCR_COMPMASK_MGID);
	MASK(PortGID, IB_MCR_COMPMASK_PORT_GID);
	MASK(QKey, IB_MCR_COMPMASK_QKEY);
	MASK(MLID, IB_MCR_COMPMASK_MLID);
	MASK(MTUSelector, IB_MCR_COMPMASK_MTU_SEL);
	MASK(MTU, IB_MCR_COMPMASK_MTU_SEL | IB_MCR_COMPMASK_MTU);
	MASK(TrafficClass, IB_MCR_COMPMASK_TCLASS);
	MASK(PKey, IB_MCR_COMPMASK_PKEY);
	MASK(RateSelector, IB_MCR_COMPMASK_RATE_SEL);
	MASK(Rate, IB_MCR_COMPMASK_RATE_SEL | IB_MCR_COMPMASK_RATE);
	MASK(PacketLifeSelector, IB_MCR_COMPMASK_LIFE_SEL);
	MASK(PacketLife, IB_MCR_COMPMASK_LIFE_SEL | IB_MCR_COMPMASK_LIFE);
	MASK(SL, IB_MCR_COMPMASK_SL);
	MASK(FlowLabel, IB_MCR_COMPMASK_FLOW);
	MASK(HopLimit, IB_MCR_COMPMASK_HOP);
	MASK(Scope, IB_MCR_COMPMASK_SCOPE);
	MASK(JoinState, IB_MCR_COMPMASK_JOIN_STATE);
	MASK(ProxyJoin, IB_MCR_COMPMASK_PROXY);
}

static void node_record(uint8_t *b)
{
	RECORD(NodeRecord, NODE, ib_node_record_t);
	MAD(LID, SA_NR_LID);
	MAD(BaseVersion, SA_NR_BASEVER);
	MAD(ClassVersion, SA_NR_CLASSVER);
	MAD(Type, SA_NR_TYPE);
	MAD(NumPorts, SA_NR_NPORTS);
	MAD(SystemGUID, SA_NR_SYSTEM_GUID);
	MAD(NodeGUID, SA_NR_GUID);
	MAD(PortGUID, SA_NR_PORT_GUID);
	MAD(PartitionCap, SA_NR_PARTITION_CAP);
	MAD(DeviceID, SA_NR_DEVID);
	MAD(Revision, SA_NR_REVISION);
	MAD(LocalPort, SA_NR_LOCAL_PORT);
	MAD(VendorID, SA_NR_VENDORID);
	ARRAY(Description, 64, 1, SA_NR_NODEDESC);
	MASK(LID, IB_NR_COMPMASK_LID);
	MASK(BaseVersion, IB_NR_COMPMASK_BASEVERSION);
	MASK(ClassVersion, IB_NR_COMPMASK_CLASSVERSION);
	MASK(Type, IB_NR_COMPMASK_NODETYPE);
	MASK(NumPorts, IB_NR_COMPMASK_NUMPORTS);
	MASK(SystemGUID, IB_NR_COMPMASK_SYSIMAGEGUID);
	MASK(NodeGUID, IB_NR_COMPMASK_NODEGUID);
	MASK(PortGUID, IB_NR_COMPMASK_PORTGUID);
	MASK(PartitionCap, IB_NR_COMPMASK_PARTCAP);
	MASK(DeviceID, IB_NR_COMPMASK_DEVID);
	MASK(Revision, IB_NR_COMPMASK_REV);
	MASK(LocalPort, IB_NR_COMPMASK_PORTNUM);
	MASK(VendorID, IB_NR_COMPMASK_VENDID);
	MASK(Description, IB_NR_COMPMASK_NODEDESC);
}

static void port_info_record(uint8_t *b)
{
	RECORD(PortInfoRecord, PORTINFO, ib_portinfo_record_t);
	IS(EndPortLID, cl_ntoh16(r->lid));
	IS(Port, r->port_num);
	IS(Options, r->options);
	port_info((uint8_t *)&r->port_info);
	MASK(EndPortLID, IB_PIR_COMPMASK_LID);
	MASK(Port, IB_PIR_COMPMASK_PORTNUM);
	MASK(Options, IB_PIR_COMPMASK_OPTIONS);
	MASK(MKey, IB_PIR_COMPMASK_MKEY);
	MASK(GIDPrefix, IB_PIR_COMPMASK_GIDPRE);
	MASK(LID, IB_PIR_COMPMASK_BASELID);
	MASK(SMLID, IB_PIR_COMPMASK_SMLID);
	MASK(Capabilities, IB_PIR_COMPMASK_CAPMASK);
	MASK(DiagCode, IB_PIR_COMPMASK_DIAGCODE);
	MASK(MKeyLeasePeriod, IB_PIR_COMPMASK_MKEYLEASEPRD);
	MASK(LocalPort, IB_PIR_COMPMASK_LOCALPORTNUM);
	MASK(LinkWidthEnabled, IB_PIR_COMPMASK_LINKWIDTHENABLED);
	MASK(LinkWidthSupported, IB_PIR_COMPMASK_LNKWIDTHSUPPORT);
	MASK(LinkWidthActive, IB_PIR_COMPMASK_LNKWIDTHACTIVE);
	MASK(LinkSpeedSupported, IB_PIR_COMPMASK_LNKSPEEDSUPPORT);
	MASK(State, IB_PIR_COMPMASK_PORTSTATE);
	MASK(PhysState, IB_PIR_COMPMASK_PORTPHYSTATE);
	MASK(LinkDownDefaultState, IB_PIR_COMPMASK_LINKDWNDFLTSTATE);
	MASK(MKeyProtectBits, IB_PIR_COMPMASK_MKEYPROTBITS);
	MASK(LMC, IB_PIR_COMPMASK_LMC);
	MASK(LinkSpeedActive, IB_PIR_COMPMASK_LINKSPEEDACTIVE);
	MASK(LinkSpeedEnabled, IB_PIR_COMPMASK_LINKSPEEDENABLE);
	MASK(NeighborMTU, IB_PIR_COMPMASK_NEIGHBORMTU);
	MASK(SMSL, IB_PIR_COMPMASK_MASTERSMSL);
	MASK(VLCap, IB_PIR_COMPMASK_VLCAP);
	MASK(InitType, IB_PIR_COMPMASK_INITTYPE);
	MASK(VLHighLimit, IB_PIR_COMPMASK_VLHIGHLIMIT);
	MASK(VLArbHighCap, IB_PIR_COMPMASK_VLARBHIGHCAP);
	MASK(VLArbLowCap, IB_PIR_COMPMASK_VLARBLOWCAP);
	MASK(InitTypeReply, IB_PIR_COMPMASK_INITTYPEREPLY);
	MASK(MTUCap, IB_PIR_COMPMASK_MTUCAP);
	MASK(VLStallCount, IB_PIR_COMPMASK_VLSTALLCNT);
	MASK(HOQLife, IB_PIR_COMPMASK_HOQLIFE);
	MASK(OperationalVLs, IB_PIR_COMPMASK_OPVLS);
	MASK(PartitionEnforcementInbound, IB_PIR_COMPMASK_PARENFIN);
	MASK(PartitionEnforcementOutbound, IB_PIR_COMPMASK_PARENFOUT);
	MASK(FilterRawInbound, IB_PIR_COMPMASK_FILTERRAWIN);
	MASK(FilterRawOutbound, IB_PIR_COMPMASK_FILTERRAWOUT);
	MASK(MKeyViolations, IB_PIR_COMPMASK_MKEYVIO);
	MASK(PKeyViolations, IB_PIR_COMPMASK_PKEYVIO);
	MASK(QKeyViolations, IB_PIR_COMPMASK_QKEYVIO);
	MASK(GUIDCap, IB_PIR_COMPMASK_GUIDCAP);
	MASK(ClientReregister, IB_PIR_COMPMASK_CLIENTREREG);
	MASK(MulticastPKeyTrapSuppression, IB_PIR_COMPMASK_RESV3);
	MASK(SubnetTimeout, IB_PIR_COMPMASK_SUBNTO);
	MASK(RespTimeValue, IB_PIR_COMPMASK_RESPTIME);
	MASK(LocalPhyErrors, IB_PIR_COMPMASK_LOCALPHYERR);
	MASK(OverrunErrors, IB_PIR_COMPMASK_OVERRUNERR);
	MASK(MaxCreditHint, IB_PIR_COMPMASK_MAXCREDHINT);
	MASK(LinkRoundTripLatency, IB_PIR_COMPMASK_LINKRTLAT);
	MASK(Capabilities2, IB_PIR_COMPMASK_CAPMASK2);
	MASK(LinkSpeedExtActive, IB_PIR_COMPMASK_LINKSPDEXTACT);
	MASK(LinkSpeedExtSupported, IB_PIR_COMPMASK_LINKSPDEXTSUPP);
	MASK(LinkSpeedExtEnabled, IB_PIR_COMPMASK_LINKSPDEXTENAB);
}

static void link_record(uint8_t *b)
{
	RECORD(LinkRecord, LINK, ib_link_record_t);
	IS(FromLID, cl_ntoh16(r->from_lid));
	IS(FromPort, r->from_port_num);
	IS(ToPort, r->to_port_num);
	IS(ToLID, cl_ntoh16(r->to_lid));
	MASK(FromLID, IB_LR_COMPMASK_FROM_LID);
	MASK(FromPort, IB_LR_COMPMASK_FROM_PORT);
	MASK(ToPort, IB_LR_COMPMASK_TO_PORT);
	MASK(ToLID, IB_LR_COMPMASK_TO_LID);
}

static void switch_info_record(uint8_t *b)
{
	RECORD(SwitchInfoRecord, SWITCH_INFO, ib_switch_info_record_t);
	IS(LID, cl_ntoh16(r->lid));
	switch_info((uint8_t *)&r->switch_info);
	MASK(LID, IB_SWIR_COMPMASK_LID);
}

static void sm_info_record(uint8_t *b)
{
	RECORD(SMInfoRecord, SMINFO, ib_sminfo_record_t);
	IS(LID, cl_ntoh16(r->lid));
	sm_info((uint8_t *)&r->sm_info);
	MASK(LID, IB_SMIR_COMPMASK_LID);
	MASK(GUID, IB_SMIR_COMPMASK_GUID);
	MASK(SMKey, IB_SMIR_COMPMASK_SMKEY);
	MASK(ActivityCount, IB_SMIR_COMPMASK_ACTCOUNT);
	MASK(Priority, IB_SMIR_COMPMASK_PRIORITY);
	MASK(State, IB_SMIR_COMPMASK_SMSTATE);
}

static void lft_record(uint8_t *b)
{
	RECORD(LFTRecord, LFT, ib_lft_record_t);
	IS(LID, cl_ntoh16(r->lid));
	IS(Block, cl_ntoh16(r->block_num));
	lft_block((uint8_t *)&r->lft);
	MASK(LID, IB_LFTR_COMPMASK_LID);
	MASK(Block, IB_LFTR_COMPMASK_BLOCK);
}

static void mft_record(uint8_t *b)
{
	RECORD(MFTRecord, MFT, ib_mft_record_t);
	IS(LID, cl_ntoh16(r->lid));
	IS(Position, cl_ntoh16(r->position_block_num) >> 12);
	IS(Block, cl_ntoh16(r->position_block_num) & IB_MCAST_BLOCK_ID_MASK_HO);
	mft_block((uint8_t *)&r->mft);
	MASK(LID, IB_MFTR_COMPMASK_LID);
	MASK(Position, IB_MFTR_COMPMASK_POSITION);
	MASK(Block, IB_MFTR_COMPMASK_BLOCK);
}

static void sl2vl_record(uint8_t *b)
{
	RECORD(SL2VLRecord, SLVL, ib_slvl_table_record_t);
	IS(LID, cl_ntoh16(r->lid));
	IS(InPort, r->in_port_num);
	IS(OutPort, r->out_port_num);
	sl2vl_table((uint8_t *)&r->slvl_tbl);
	MASK(LID, IB_SLVL_COMPMASK_LID);
	MASK(InPort, IB_SLVL_COMPMASK_IN_PORT);
	MASK(OutPort, IB_SLVL_COMPMASK_OUT_PORT);
}

static void vlarb_record(uint8_t *b)
{
	RECORD(VLArbRecord, VLARB, ib_vl_arb_table_record_t);
	IS(LID, cl_ntoh16(r->lid));
	IS(Port, r->port_num);
	IS(Block, r->block_num);
	vlarb_block((uint8_t *)&r->vl_arb_tbl);
	MASK(LID, IB_VLA_COMPMASK_LID);
	MASK(Port, IB_VLA_COMPMASK_OUT_PORT);
	MASK(Block, IB_VLA_COMPMASK_BLOCK);
}

static void pkey_record(uint8_t *b)
{
	RECORD(PKeyRecord, PKEY_TBL, ib_pkey_table_record_t);
	IS(LID, cl_ntoh16(r->lid));
	IS(Block, cl_ntoh16(r->block_num));
	IS(Port, r->port_num);
	pkey_block((uint8_t *)&r->pkey_tbl);
	MASK(LID, IB_PKEY_COMPMASK_LID);
	MASK(Block, IB_PKEY_COMPMASK_BLOCK);
	MASK(Port, IB_PKEY_COMPMASK_PORT);
}

static void guid_info_record(uint8_t *b)
{
	RECORD(GUIDInfoRecord, GUIDINFO, ib_guidinfo_record_t);
	MAD(LID, SA_GIR_LID);
	MAD(Block, SA_GIR_BLOCKNUM);
	MADS(GUIDs, 8, SA_GIR_GUID0);
	MASK(LID, IB_GIR_COMPMASK_LID);
	MASK(Block, IB_GIR_COMPMASK_BLOCKNUM);
	MASKS(GUIDs, 8, IB_GIR_COMPMASK_GID0);
}

static void service_record(uint8_t *b)
{
	RECORD(ServiceRecord, SERVICE, ib_service_record_t);
	MAD(ID, SA_SR_ID);
	ARRAY(GID, 16, 1, SA_SR_GID);
	MAD(PKey, SA_SR_PKEY);
	MAD(Lease, SA_SR_LEASE);
	ARRAY(Key, 2, 8, SA_SR_KEY);
	ARRAY(Name, 64, 1, SA_SR_NAME);
	EACH(Data8, 16, r->service_data8[i]);
	EACH(Data16, 8, cl_ntoh16(r->service_data16[i]));
	EACH(Data32, 4, cl_ntoh32(r->service_data32[i]));
	EACH(Data64, 2, cl_ntoh64(r->service_data64[i]));
	MASK(ID, IB_SR_COMPMASK_SID);
	MASK(GID, IB_SR_COMPMASK_SGID);
	MASK(PKey, IB_SR_COMPMASK_SPKEY);
	MASK(Lease, IB_SR_COMPMASK_SLEASE);
	MASK(Key, IB_SR_COMPMASK_SKEY);
	MASK(Name, IB_SR_COMPMASK_SNAME);
	MASKS(Data8, 16, IB_SR_COMPMASK_SDATA8_0);
	MASKS(Data16, 8, IB_SR_COMPMASK_SDATA16_0);
	MASKS(Data32, 4, IB_SR_COMPMASK_SDATA32_0);
	MASKS(Data64, 2, IB_SR_COMPMASK_SDATA64_0);
}

static void inform_fields(ib_inform_info_t *r)
{
	ib_net32_t qp;
	uint8_t time;
	ib_inform_info_get_qpn_resp_time(r->g_or_v.generic.qpn_resp_time_val, &qp, &time);
	EACH(GID, 16, r->gid.raw[i]);
	IS(LIDBegin, cl_ntoh16(r->lid_range_begin));
	IS(LIDEnd, cl_ntoh16(r->lid_range_end));
	IS(Generic, r->is_generic);
	IS(Subscribe, r->subscribe);
	IS(Type, cl_ntoh16(r->trap_type));
	IS(Trap, cl_ntoh16(r->g_or_v.generic.trap_num));
	IS(QP, cl_ntoh32(qp));
	IS(RespTime, time);
	IS(Producer, cl_ntoh32(ib_inform_info_get_prod_type(r)));
}

static void inform_info(uint8_t *b)
{
	TYPE(sa.InformInfo, cl_ntoh16(IB_MAD_ATTR_INFORM_INFO));
	inform_fields((void *)b);
}

static void inform_info_record(uint8_t *b)
{
	RECORD(InformInfoRecord, INFORM_INFO, ib_inform_info_record_t);
	EACH(SubscriberGID, 16, r->subscriber_gid.raw[i]);
	IS(Enum, cl_ntoh16(r->subscriber_enum));
	inform_fields(&r->inform_info);
	MASK(SubscriberGID, IB_IIR_COMPMASK_SUBSCRIBERGID);
	MASK(Enum, IB_IIR_COMPMASK_ENUM);
}

static void notice(uint8_t *b)
{
	ib_mad_notice_attr_t *r = (void *)b;
	TYPE(sa.Notice, cl_ntoh16(IB_MAD_ATTR_NOTICE));
	MAD(Generic, NOTICE_IS_GENERIC);
	MAD(Type, NOTICE_TYPE);
	MAD(Producer, NOTICE_PRODUCER);
	MAD(Trap, NOTICE_TRAP_NUMBER);
	MAD(IssuerLID, NOTICE_ISSUER_LID);
	MAD(Toggle, NOTICE_TOGGLE);
	MAD(Count, NOTICE_COUNT);
	EACH(Details, 54, r->data_details.raw_data.details[i]);
	EACH(IssuerGID, 16, r->issuer_gid.raw[i]);
}

static void sa(uint8_t *b)
{
	header(b);
	path_record(b);
	mc_member_record(b);
	node_record(b);
	port_info_record(b);
	link_record(b);
	switch_info_record(b);
	sm_info_record(b);
	lft_record(b);
	mft_record(b);
	sl2vl_record(b);
	vlarb_record(b);
	pkey_record(b);
	guid_info_record(b);
	service_record(b);
	inform_info(b);
	inform_info_record(b);
	notice(b);
}
