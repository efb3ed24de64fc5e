#define COUNTERS(name, id) (TYPE(pma.name, IB_GSI_##id), MAD(PortSelect, PC_PORT_SELECT), MAD(CounterSelect, PC_COUNTER_SELECT))

static void pma(uint8_t *b)
{
	COUNTERS(PortCounters, PORT_COUNTERS);
	MAD(SymbolErrorCounter, PC_ERR_SYM);
	MAD(LinkErrorRecoveryCounter, PC_LINK_RECOVERS);
	MAD(LinkDownedCounter, PC_LINK_DOWNED);
	MAD(PortRcvErrors, PC_ERR_RCV);
	MAD(PortRcvRemotePhysicalErrors, PC_ERR_PHYSRCV);
	MAD(PortRcvSwitchRelayErrors, PC_ERR_SWITCH_REL);
	MAD(PortXmitDiscards, PC_XMT_DISCARDS);
	MAD(PortXmitConstraintErrors, PC_ERR_XMTCONSTR);
	MAD(PortRcvConstraintErrors, PC_ERR_RCVCONSTR);
	MAD(CounterSelect2, PC_COUNTER_SELECT2);
	MAD(LocalLinkIntegrityErrors, PC_ERR_LOCALINTEG);
	MAD(ExcessiveBufferOverrunErrors, PC_ERR_EXCESS_OVR);
	IS(QP1Dropped, cl_ntoh16(((ib_port_counters_t *)b)->qp1_dropped));
	MAD(VL15Dropped, PC_VL15_DROPPED);
	MAD(PortXmitData, PC_XMT_BYTES);
	MAD(PortRcvData, PC_RCV_BYTES);
	MAD(PortXmitPkts, PC_XMT_PKTS);
	MAD(PortRcvPkts, PC_RCV_PKTS);
	MAD(PortXmitWait, PC_XMT_WAIT);

	TYPE(pma.PortCountersExtended, IB_GSI_PORT_COUNTERS_EXT);
	MAD(PortSelect, PC_EXT_PORT_SELECT);
	MAD(CounterSelect, PC_EXT_COUNTER_SELECT);
	MAD(SymbolErrorCounter, PC_EXT_ERR_SYM);
	MAD(LinkErrorRecoveryCounter, PC_EXT_LINK_RECOVERS);
	MAD(LinkDownedCounter, PC_EXT_LINK_DOWNED);
	MAD(PortRcvErrors, PC_EXT_ERR_RCV);
	MAD(PortRcvRemotePhysicalErrors, PC_EXT_ERR_PHYSRCV);
	MAD(PortRcvSwitchRelayErrors, PC_EXT_ERR_SWITCH_REL);
	MAD(PortXmitDiscards, PC_EXT_XMT_DISCARDS);
	MAD(PortXmitConstraintErrors, PC_EXT_ERR_XMTCONSTR);
	MAD(PortRcvConstraintErrors, PC_EXT_ERR_RCVCONSTR);
	MAD(CounterSelect2, PC_EXT_COUNTER_SELECT2);
	MAD(LocalLinkIntegrityErrors, PC_EXT_ERR_LOCALINTEG);
	MAD(ExcessiveBufferOverrunErrors, PC_EXT_ERR_EXCESS_OVR);
	MAD(QP1Dropped, PC_EXT_QP1_DROP);
	MAD(VL15Dropped, PC_EXT_VL15_DROPPED);
	MAD(PortXmitData, PC_EXT_XMT_BYTES);
	MAD(PortRcvData, PC_EXT_RCV_BYTES);
	MAD(PortXmitPkts, PC_EXT_XMT_PKTS);
	MAD(PortRcvPkts, PC_EXT_RCV_PKTS);
	MAD(PortXmitWait, PC_EXT_XMT_WAIT);
	MAD(PortUnicastXmitPkts, PC_EXT_XMT_UPKTS);
	MAD(PortUnicastRcvPkts, PC_EXT_RCV_UPKTS);
	MAD(PortMulticastXmitPkts, PC_EXT_XMT_MPKTS);
	MAD(PortMulticastRcvPkts, PC_EXT_RCV_MPKTS);

	COUNTERS(PortRcvErrorDetails, PORT_RCV_ERROR_DETAILS);
	MAD(PortLocalPhysicalErrors, PC_RCV_LOCAL_PHY_ERR);
	MAD(PortMalformedPktErrors, PC_RCV_MALFORMED_PKT_ERR);
	MAD(PortBufferOverrunErrors, PC_RCV_BUF_OVR_ERR);
	MAD(PortDLIDMappingErrors, PC_RCV_DLID_MAP_ERR);
	MAD(PortVLMappingErrors, PC_RCV_VL_MAP_ERR);
	MAD(PortLoopingErrors, PC_RCV_LOOPING_ERR);

	COUNTERS(PortXmitDiscardDetails, PORT_XMIT_DISCARD_DETAILS);
	MAD(PortInactiveDiscards, PC_XMT_INACT_DISC);
	MAD(PortNeighborMTUDiscards, PC_XMT_NEIGH_MTU_DISC);
	MAD(PortSwLifetimeLimitDiscards, PC_XMT_SW_LIFE_DISC);
	MAD(PortSwHOQLifetimeLimitDiscards, PC_XMT_SW_HOL_DISC);

	TYPE(pma.PortExtendedSpeedsCounters, IB_GSI_PORT_EXT_SPEEDS_COUNTERS);
	MAD(PortSelect, PESC_PORT_SELECT);
	MAD(CounterSelect, PESC_COUNTER_SELECT);
	MAD(SyncHeaderErrorCounter, PESC_SYNC_HDR_ERR_CTR);
	MAD(UnknownBlockCounter, PESC_UNK_BLOCK_CTR);
	MADS(ErrorDetectionCounterLane, 12, PESC_ERR_DET_CTR_LANE0);
	MADS(FECCorrectableBlockCounterLane, 12, PESC_FEC_CORR_BLOCK_CTR_LANE0);
	MADS(FECUncorrectableBlockCounterLane, 12, PESC_FEC_UNCORR_BLOCK_CTR_LANE0);

	TYPE(pma.PortExtendedSpeedsCountersRSFEC, IB_GSI_PORT_EXT_SPEEDS_COUNTERS);
	MAD(PortSelect, PESC_RSFEC_PORT_SELECT);
	MAD(CounterSelect, PESC_RSFEC_COUNTER_SELECT);
	MAD(SyncHeaderErrorCounter, PESC_RSFEC_SYNC_HDR_ERR_CTR);
	MAD(UnknownBlockCounter, PESC_RSFEC_UNK_BLOCK_CTR);
	MADS(FECCorrectableSymbolCounterLane, 12, PESC_RSFEC_FEC_CORR_SYMBOL_CTR_LANE0);
	MAD(PortFECCorrectableBlockCounter, PESC_PORT_FEC_CORR_BLOCK_CTR);
	MAD(PortFECUncorrectableBlockCounter, PESC_PORT_FEC_UNCORR_BLOCK_CTR);
	MAD(PortFECCorrectedSymbolCounter, PESC_PORT_FEC_CORR_SYMBOL_CTR);

	COUNTERS(PortOpRcvCounters, PORT_PORT_OP_RCV_COUNTERS);
	MAD(OpCode, PSC_OPCODE);
	MAD(PortOpRcvPkts, PC_PORT_OP_RCV_PKTS);
	MAD(PortOpRcvData, PC_PORT_OP_RCV_DATA);

	COUNTERS(PortFlowCtlCounters, PORT_PORT_FLOW_CTL_COUNTERS);
	MAD(PortXmitFlowPkts, PC_PORT_XMIT_FLOW_PKTS);
	MAD(PortRcvFlowPkts, PC_PORT_RCV_FLOW_PKTS);

	COUNTERS(PortVLOpPackets, PORT_PORT_VL_OP_PACKETS);
	MAD(OpCode, PSC_OPCODE);
	MADS(ByVL, 16, PC_PORT_VL_OP_PACKETS0);

	COUNTERS(PortVLOpData, PORT_PORT_VL_OP_DATA);
	MAD(OpCode, PSC_OPCODE);
	MADS(ByVL, 16, PC_PORT_VL_OP_DATA0);

	COUNTERS(PortVLXmitFlowCtlUpdateErrors, PORT_PORT_VL_XMIT_FLOW_CTL_UPDATE_ERRORS);
	MADS(ByVL, 16, PC_PORT_VL_XMIT_FLOW_CTL_UPDATE_ERRORS0);

	COUNTERS(PortVLXmitWaitCounters, PORT_PORT_VL_XMIT_WAIT_COUNTERS);
	MADS(ByVL, 16, PC_PORT_VL_XMIT_WAIT0);

	COUNTERS(SwPortVLCongestion, SW_PORT_VL_CONGESTION);
	MADS(ByVL, 16, PC_SW_PORT_VL_CONGESTION0);

	COUNTERS(PortRcvConCtrl, PORT_RCV_CON_CTRL);
	MAD(PortPktRcvFECN, PC_RCV_CON_CTRL_PKT_RCV_FECN);
	MAD(PortPktRcvBECN, PC_RCV_CON_CTRL_PKT_RCV_BECN);

	COUNTERS(PortSLRcvFECN, PORT_SL_RCV_FECN);
	MADS(BySL, 16, PC_SL_RCV_FECN0);

	COUNTERS(PortSLRcvBECN, PORT_SL_RCV_BECN);
	MADS(BySL, 16, PC_SL_RCV_BECN0);

	TYPE(pma.PortSamplesControl, IB_GSI_PORT_SAMPLES_CONTROL);
	MAD(OpCode, PSC_OPCODE);
	MAD(PortSelect, PSC_PORT_SELECT);
	MAD(Tick, PSC_TICK);
	MAD(CounterWidth, PSC_COUNTER_WIDTH);
	MAD(CounterMask0, PSC_COUNTER_MASK0);
	MAD(CounterMasks1to9, PSC_COUNTER_MASKS1TO9);
	MAD(CounterMasks10to14, PSC_COUNTER_MASKS10TO14);
	MAD(SampleMechanisms, PSC_SAMPLE_MECHS);
	MAD(SampleStatus, PSC_SAMPLE_STATUS);
	MAD(OptionMask, PSC_OPTION_MASK);
	MAD(VendorMask, PSC_VENDOR_MASK);
	MAD(SampleStart, PSC_SAMPLE_START);
	MAD(SampleInterval, PSC_SAMPLE_INTVL);
	MAD(Tag, PSC_TAG);
	MAD(SamplesOnlyOptionMask, PSC_SAMPLES_ONLY_OPT_MASK);
	MADS(CounterSelects, 15, PSC_COUNTER_SEL0);

	COUNTERS(PortXmitConCtrl, PORT_XMIT_CON_CTRL);
	MAD(PortXmitTimeCong, PC_XMIT_CON_CTRL_TIME_CONG);

	COUNTERS(PortVLXmitTimeCong, PORT_VL_XMIT_TIME_CONG);
	MADS(ByVL, 15, PC_VL_XMIT_TIME_CONG0);

	COUNTERS(PortXmitDataSL, PORT_XMIT_DATA_SL);
	MADS(BySL, 16, PC_XMT_DATA_SL0);

	COUNTERS(PortRcvDataSL, PORT_RCV_DATA_SL);
	MADS(BySL, 16, PC_RCV_DATA_SL0);
}
