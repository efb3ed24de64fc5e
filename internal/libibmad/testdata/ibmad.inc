static void ibmad(uint8_t *b)
{
	TYPE(ibmad.Header, NO_ID);
	MAD(BaseVersion, MAD_BASEVER);
	MAD(Class, MAD_MGMTCLASS);
	MAD(ClassVersion, MAD_CLASSVER);
	MAD(Status, MAD_STATUS);
	MAD(TID, MAD_TRID);
	MAD(Attribute, MAD_ATTRID);
	MAD(Modifier, MAD_ATTRMOD);
	IS(Method, number(b, IB_MAD_RESPONSE_F) << 7 | number(b, IB_MAD_METHOD_F));
	IS(ClassSpecific, number(b, IB_DRSMP_HOPPTR_F) << 8 | number(b, IB_DRSMP_HOPCNT_F));

	TYPE(ibmad.ClassPortInfo, CLASS_PORT_INFO);
	MAD(BaseVersion, CPI_BASEVER);
	MAD(ClassVersion, CPI_CLASSVER);
	MAD(CapabilityMask, CPI_CAPMASK);
	MAD(CapabilityMask2, CPI_CAPMASK2);
	MAD(RespTimeValue, CPI_RESP_TIME_VALUE);
	ARRAY(RedirectGID, 16, 1, CPI_REDIRECT_GID);
	MAD(RedirectTrafficClass, CPI_REDIRECT_TC);
	MAD(RedirectSL, CPI_REDIRECT_SL);
	MAD(RedirectFlowLabel, CPI_REDIRECT_FL);
	MAD(RedirectLID, CPI_REDIRECT_LID);
	MAD(RedirectPKey, CPI_REDIRECT_PKEY);
	MAD(RedirectQP, CPI_REDIRECT_QP);
	MAD(RedirectQKey, CPI_REDIRECT_QKEY);
	ARRAY(TrapGID, 16, 1, CPI_TRAP_GID);
	MAD(TrapTrafficClass, CPI_TRAP_TC);
	MAD(TrapSL, CPI_TRAP_SL);
	MAD(TrapFlowLabel, CPI_TRAP_FL);
	MAD(TrapLID, CPI_TRAP_LID);
	MAD(TrapPKey, CPI_TRAP_PKEY);
	MAD(TrapHopLimit, CPI_TRAP_HL);
	MAD(TrapQP, CPI_TRAP_QP);
	MAD(TrapQKey, CPI_TRAP_QKEY);
}
