// The attributes that SA records embed have a function each.

static void port_info(uint8_t *b)
{
	MAD(MKey, PORT_MKEY);
	MAD(GIDPrefix, PORT_GID_PREFIX);
	MAD(LID, PORT_LID);
	MAD(SMLID, PORT_SMLID);
	MAD(Capabilities, PORT_CAPMASK);
	MAD(DiagCode, PORT_DIAG);
	MAD(MKeyLeasePeriod, PORT_MKEY_LEASE);
	MAD(LocalPort, PORT_LOCAL_PORT);
	MAD(LinkWidthEnabled, PORT_LINK_WIDTH_ENABLED);
	MAD(LinkWidthSupported, PORT_LINK_WIDTH_SUPPORTED);
	MAD(LinkWidthActive, PORT_LINK_WIDTH_ACTIVE);
	MAD(LinkSpeedSupported, PORT_LINK_SPEED_SUPPORTED);
	MAD(State, PORT_STATE);
	MAD(PhysState, PORT_PHYS_STATE);
	MAD(LinkDownDefaultState, PORT_LINK_DOWN_DEF);
	MAD(MKeyProtectBits, PORT_MKEY_PROT_BITS);
	MAD(LMC, PORT_LMC);
	MAD(LinkSpeedActive, PORT_LINK_SPEED_ACTIVE);
	MAD(LinkSpeedEnabled, PORT_LINK_SPEED_ENABLED);
	MAD(NeighborMTU, PORT_NEIGHBOR_MTU);
	MAD(SMSL, PORT_SMSL);
	MAD(VLCap, PORT_VL_CAP);
	MAD(InitType, PORT_INIT_TYPE);
	MAD(VLHighLimit, PORT_VL_HIGH_LIMIT);
	MAD(VLArbHighCap, PORT_VL_ARBITRATION_HIGH_CAP);
	MAD(VLArbLowCap, PORT_VL_ARBITRATION_LOW_CAP);
	MAD(InitTypeReply, PORT_INIT_TYPE_REPLY);
	MAD(MTUCap, PORT_MTU_CAP);
	MAD(VLStallCount, PORT_VL_STALL_COUNT);
	MAD(HOQLife, PORT_HOQ_LIFE);
	MAD(OperationalVLs, PORT_OPER_VLS);
	MAD(PartitionEnforcementInbound, PORT_PART_EN_INB);
	MAD(PartitionEnforcementOutbound, PORT_PART_EN_OUTB);
	MAD(FilterRawInbound, PORT_FILTER_RAW_INB);
	MAD(FilterRawOutbound, PORT_FILTER_RAW_OUTB);
	MAD(MKeyViolations, PORT_MKEY_VIOL);
	MAD(PKeyViolations, PORT_PKEY_VIOL);
	MAD(QKeyViolations, PORT_QKEY_VIOL);
	MAD(GUIDCap, PORT_GUID_CAP);
	MAD(ClientReregister, PORT_CLIENT_REREG);
	MAD(MulticastPKeyTrapSuppression, PORT_MCAST_PKEY_SUPR_ENAB);
	MAD(SubnetTimeout, PORT_SUBN_TIMEOUT);
	MAD(RespTimeValue, PORT_RESP_TIME_VAL);
	MAD(LocalPhyErrors, PORT_LOCAL_PHYS_ERR);
	MAD(OverrunErrors, PORT_OVERRUN_ERR);
	MAD(MaxCreditHint, PORT_MAX_CREDIT_HINT);
	MAD(LinkRoundTripLatency, PORT_LINK_ROUND_TRIP);
	MAD(Capabilities2, PORT_CAPMASK2);
	MAD(LinkSpeedExtActive, PORT_LINK_SPEED_EXT_ACTIVE);
	MAD(LinkSpeedExtSupported, PORT_LINK_SPEED_EXT_SUPPORTED);
	MAD(LinkSpeedExtEnabled, PORT_LINK_SPEED_EXT_ENABLED);
}

static void switch_info(uint8_t *b)
{
	MAD(LinearFDBCap, SW_LINEAR_FDB_CAP);
	MAD(RandomFDBCap, SW_RANDOM_FDB_CAP);
	MAD(MulticastFDBCap, SW_MCAST_FDB_CAP);
	MAD(LinearFDBTop, SW_LINEAR_FDB_TOP);
	MAD(DefaultPort, SW_DEF_PORT);
	MAD(DefaultMulticastPrimary, SW_DEF_MCAST_PRIM);
	MAD(DefaultMulticastNotPrimary, SW_DEF_MCAST_NOT_PRIM);
	MAD(LifeTimeValue, SW_LIFE_TIME);
	MAD(PortStateChange, SW_STATE_CHANGE);
	MAD(OptimizedSL2VL, SW_OPT_SLTOVL_MAPPING);
	MAD(LIDsPerPort, SW_LIDS_PER_PORT);
	MAD(PartitionEnforcementCap, SW_PARTITION_ENFORCE_CAP);
	MAD(InboundEnforcementCap, SW_PARTITION_ENF_INB);
	MAD(OutboundEnforcementCap, SW_PARTITION_ENF_OUTB);
	MAD(FilterRawInboundCap, SW_FILTER_RAW_INB);
	MAD(FilterRawOutboundCap, SW_FILTER_RAW_OUTB);
	MAD(EnhancedPort0, SW_ENHANCED_PORT0);
	MAD(MulticastFDBTop, SW_MCAST_FDB_TOP);
}

static void sm_info(uint8_t *b)
{
	MAD(GUID, SMINFO_GUID);
	MAD(SMKey, SMINFO_KEY);
	MAD(ActivityCount, SMINFO_ACT);
	MAD(Priority, SMINFO_PRIO);
	MAD(State, SMINFO_STATE);
}

static void lft_block(uint8_t *b)
{
	ARRAY(Ports, 64, 1, LINEAR_FORW_TBL);
}

static void mft_block(uint8_t *b)
{
	ARRAY(PortMasks, 32, 2, MULTICAST_FORW_TBL);
}

static void sl2vl_table(uint8_t *b)
{
	EACH(VLs, 16, ib_slvl_table_get((ib_slvl_table_t *)b, i));
}

static void vlarb_block(uint8_t *b)
{
	ib_vl_arb_table_t *table = (void *)b;
	for (int i = 0; i < 32; i++) {
		put("Entries[%d].VL", i, table->vl_entry[i].vl & 0x0f);
		put("Entries[%d].Weight", i, table->vl_entry[i].weight);
	}
}

static void pkey_block(uint8_t *b)
{
	EACH(PKeys, 32, cl_ntoh16(((ib_pkey_table_t *)b)->pkey_entry[i]));
}

static void smp(uint8_t *b)
{
	TYPE(smp.PortInfo, IB_ATTR_PORT_INFO), port_info(b);
	TYPE(smp.SwitchInfo, IB_ATTR_SWITCH_INFO), switch_info(b);
	TYPE(smp.SMInfo, IB_ATTR_SMINFO), sm_info(b);
	TYPE(smp.LFTBlock, IB_ATTR_LINEARFORWTBL), lft_block(b);
	TYPE(smp.MFTBlock, IB_ATTR_MULTICASTFORWTBL), mft_block(b);
	TYPE(smp.SL2VLTable, IB_ATTR_SLVL_TABLE), sl2vl_table(b);
	TYPE(smp.VLArbBlock, IB_ATTR_VL_ARBITRATION), vlarb_block(b);
	TYPE(smp.PKeyBlock, IB_ATTR_PKEY_TBL), pkey_block(b);

	TYPE(smp.VLArbEntry, NO_ID);
	IS(VL, ((ib_vl_arb_element_t *)b)->vl & 0x0f);
	IS(Weight, ((ib_vl_arb_element_t *)b)->weight);

	TYPE(smp.GUIDInfo, IB_ATTR_GUID_INFO);
	MADS(GUIDs, 8, GI_GUID0);

	TYPE(smp.NodeDescription, IB_ATTR_NODE_DESC);
	ARRAY(Text, 64, 1, NODE_DESC);

	TYPE(smp.NodeInfo, IB_ATTR_NODE_INFO);
	MAD(BaseVersion, NODE_BASE_VERS);
	MAD(ClassVersion, NODE_CLASS_VERS);
	MAD(Type, NODE_TYPE);
	MAD(NumPorts, NODE_NPORTS);
	MAD(SystemGUID, NODE_SYSTEM_GUID);
	MAD(NodeGUID, NODE_GUID);
	MAD(PortGUID, NODE_PORT_GUID);
	MAD(PartitionCap, NODE_PARTITION_CAP);
	MAD(DeviceID, NODE_DEVID);
	MAD(Revision, NODE_REVISION);
	MAD(LocalPort, NODE_LOCAL_PORT);
	MAD(VendorID, NODE_VENDORID);

	TYPE(smp.MellanoxPortInfo, IB_ATTR_MLNX_EXT_PORT_INFO);
	MAD(StateChangeEnable, MLNX_EXT_PORT_STATE_CHG_ENABLE);
	MAD(LinkSpeedSupported, MLNX_EXT_PORT_LINK_SPEED_SUPPORTED);
	MAD(LinkSpeedEnabled, MLNX_EXT_PORT_LINK_SPEED_ENABLED);
	MAD(LinkSpeedActive, MLNX_EXT_PORT_LINK_SPEED_ACTIVE);

	TYPE(smp.PortInfoExtended, IB_ATTR_PORT_INFO_EXT);
	MAD(CapabilityMask, PORT_EXT_CAPMASK);
	MAD(FECModeActive, PORT_EXT_FEC_MODE_ACTIVE);
	MAD(FDRFECModeSupported, PORT_EXT_FDR_FEC_MODE_SUPPORTED);
	MAD(FDRFECModeEnabled, PORT_EXT_FDR_FEC_MODE_ENABLED);
	MAD(EDRFECModeSupported, PORT_EXT_EDR_FEC_MODE_SUPPORTED);
	MAD(EDRFECModeEnabled, PORT_EXT_EDR_FEC_MODE_ENABLED);
	IS(HDRFECModeSupported, cl_ntoh16(((ib_port_info_ext_t *)b)->hdr_fec_mode_sup));
	IS(HDRFECModeEnabled, cl_ntoh16(((ib_port_info_ext_t *)b)->hdr_fec_mode_enable));
	MISPLACED(NDRFECModeSupported, PORT_EXT_NDR_FEC_MODE_SUPPORTED);
	MISPLACED(NDRFECModeEnabled, PORT_EXT_NDR_FEC_MODE_ENABLED);
}
